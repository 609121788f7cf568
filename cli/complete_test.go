package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandThatTakesArgumentsCompletesThem(t *testing.T) {
	for _, cmd := range everyCommand() {
		takes := slices.ContainsFunc([][]string{{"a"}, {"app/a"}, {"a", "b"}}, func(args []string) bool { return cmd.ValidateArgs(args) == nil })
		if takes && cmd.ValidArgsFunction == nil {
			t.Errorf("`%s` takes arguments, and has no ValidArgsFunction; cobra.NoFileCompletions says that nothing fits", cmd.CommandPath())
		}
	}
}

// The last word of an answer is cobra's directive: 0 lets the shell offer files, 4 does not, and 6 adds no space either.
func TestWhatCompletesWithoutAHub(t *testing.T) {
	withoutKubeconfig(t)
	kubeconfig := muteHub(t)
	config := writeFile(t, "kubeconfig: "+kubeconfig)
	for _, c := range []struct{ line, want string }{
		{"status -o ", "json yaml :4"},
		{"usage -o ", "csv json yaml :4"},
		{"usage --by ", "cluster label= namespace resource :4"},
		{"usage --by=l", "label= :6"},
		{"rollout undo --kubeconfig " + kubeconfig + " --context ", "edge hub :4"},
		{"status --config " + config + " --context h", "hub :4"},
		{"join a --kubeconfig " + kubeconfig + " --spoke-context e", "edge :4"},
		{"join a --spoke-kubeconfig " + kubeconfig + " --spoke-context e", "edge :4"},
		{"plan -f ", ":0"},
		{"status --kubeconfig ", ":0"},
		{"cp ./", ":0"},
		{"cp app/shop:/tmp/a ", ":0"},
		{"cp app/shop:", ":4"},
		{"doctor ", ":4"},
		{"bundle ", ":4"},
		{"drain a --timeout ", ":4"},
		{"status ", ":4"},
		{"status --config missing.yaml ", ":4"},
		{"status --kubeconfig " + kubeconfig + " ", ":4"},
	} {
		stdout, stderr, code := typeLine(t, "nave __complete "+c.line)
		if got := strings.Join(strings.Fields(stdout), " "); got != c.want || code != 0 || !strings.HasPrefix(stderr, "Completion ended") {
			t.Errorf("%s: got %q, the code %d and the errors %q; want %q", c.line, got, code, stderr, c.want)
		}
	}
}

func TestTheBinaryCompletesForKubectl(t *testing.T) {
	t.Setenv("NAVE_CONFIG", "missing.yaml")
	for line, want := range map[string]string{
		"/bin/kubectl_complete-nave":           "status\t",
		"/bin/kubectl_complete-nave rollout u": "undo\t",
	} {
		if stdout, stderr, _ := typeLine(t, line); !strings.HasPrefix(stdout, want) {
			t.Errorf("%s: got %q and the errors %q, want %q first", line, stdout, stderr, want)
		}
	}
}
