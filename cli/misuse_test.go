package cli

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestAMistakeGetsOneLineOfAdviceAndFails(t *testing.T) {
	withoutKubeconfig(t)
	for line, want := range map[string]string{
		"nave jion":                                 "did you mean `nave join`?",
		"nave jion eu-1 --print":                    "did you mean `nave join`?",
		"nave xyzzy":                                "see `nave --help`",
		"nave help rollout unod":                    "did you mean `nave rollout undo`?",
		"nave rollout":                              "give one of status, history",
		"nave rollout stauts app/a --timeout 1m":    "did you mean `nave rollout status`?",
		"nave orphans relaese app/a":                "did you mean `nave orphans release`?",
		"nave completion":                           "bash, zsh, fish or powershell",
		"nave completion xyzzy":                     `unknown command "xyzzy"`,
		"nave doctor eu-1":                          `unexpected argument "eu-1"`,
		"nave logs":                                 "give one KIND/NAME",
		"nave pods app/a app/b":                     "give one KIND/NAME",
		"nave pods app/a -A":                        "-A is for the whole list",
		"nave run app/a":                            "give the name of one Workflow",
		"nave shell app/a":                          "use `nave exec`",
		"nave init hub":                             `unexpected argument "hub"`,
		"nave status -o csv":                        "use json or yaml",
		"nave usage -o wide":                        "use csv, json or yaml",
		"nave drain eu-1 --timeout -1s":             "use a duration such as",
		"nave drain eu-1 --timeout 1m --wait=false": "--timeout has no use without --wait",
		"nave run report --timeout 1m":              "--timeout has no use without --follow",
		"nave leave eu-1 --timeout 1m":              "--timeout has no use without --drain",
		"nave logs app/a --step build":              "app/a has no steps",
		"nave logs bundle/a --component web":        "bundle/a has no components",
		"nave pods --component web --step build":    "either --component or --step",
		"kubectl-nave rollout":                      "`kubectl nave rollout --help`",
		"nave scale app/a":                          "give --replicas",
		"nave status shop":                          "is not KIND/NAME",
		"nave status deployment/shop":               "monitor, session, workflow or workflowrun",
		"nave logs deployment/shop":                 "workerpool, session or workflowrun",
	} {
		stdout, stderr, code := typeLine(t, line)
		if code == 0 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: got the code %d, the output %q and the error %q; want an error with %q", line, code, stdout, stderr, want)
		}
	}
}

func TestOneWrapperServesEveryCommand(t *testing.T) {
	withoutKubeconfig(t)
	for _, command := range []string{"cordon", "doctor", "bundle", "rollout undo", "version"} {
		if _, stderr, code := typeLine(t, "nave --context hub -n shop "+command+" --help"); code != 0 {
			t.Errorf("%s: %s", command, stderr)
		}
	}
}

func TestAFlagIsTheSameInEveryCommand(t *testing.T) {
	// kubectl has these meanings for -f and -p. A drain is of the cluster that leaves, or else of the one that is named.
	twoFold := []string{"-f", "-p", "--drain"}
	meanings := map[string]string{}
	for _, cmd := range everyCommand() {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			for spelling, meaning := range map[string]string{"--" + flag.Name: flag.Shorthand + " " + flag.Value.Type(), "-" + flag.Shorthand: flag.Name} {
				if earlier, met := meanings[spelling]; met && earlier != meaning && spelling != "-" && !slices.Contains(twoFold, spelling) {
					t.Errorf("%s is %q in `%s`, and %q elsewhere", spelling, meaning, cmd.CommandPath(), earlier)
				}
				meanings[spelling] = meaning
			}
			if !regexp.MustCompile(`^([a-z]|[A-Z]{2}).*[^.]$`).MatchString(flag.Usage) {
				t.Errorf("the help of --%s in `%s` has a capital or a full stop: %s", flag.Name, cmd.CommandPath(), flag.Usage)
			}
		})
	}
}

func TestEveryCommandHasExamplesThatItAccepts(t *testing.T) {
	for _, cmd := range everyCommand() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("`%s` has no example", cmd.CommandPath())
		}
		for _, match := range regexp.MustCompile(`(?m)(?:^  |\| )nave ([^|\n]*)`).FindAllStringSubmatch(cmd.Example, -1) {
			shown, args, err := rootCommand(newEnvironment(genericiooptions.NewTestIOStreamsDiscard())).Find(strings.Fields(match[1]))
			if err == nil {
				err = shown.ParseFlags(args)
			}
			if err == nil {
				err = shown.ValidateArgs(shown.Flags().Args())
			}
			if err != nil {
				t.Errorf("nave %s: %v", match[1], err)
			}
		}
	}
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	for _, line := range []string{"nave plan -f -", "nave bundle shop -f -"} {
		ctx, interrupt := context.WithCancel(t.Context())
		in, typist := io.Pipe()
		go func() {
			_, _ = typist.Write([]byte("#"))
			interrupt()
		}()
		env := newEnvironment(genericiooptions.IOStreams{In: in, Out: io.Discard, ErrOut: io.Discard})
		if code := execute(ctx, env, rootCommand(env), strings.Fields(line)); code != interruptedCode {
			t.Errorf("%s ends with the code %d", line, code)
		}
		_ = typist.CloseWithError(ctx.Err())
	}
}
