package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func TestFlagsWinOverVariablesAndThoseOverTheFile(t *testing.T) {
	for name, c := range map[string]struct {
		args       []string
		env        map[string]string
		file, want string
	}{
		"defaults":                {want: "1s []"},
		"file":                    {file: "wait-for: 2s\nlabel: [a=1, b=2]", want: "2s [a=1 b=2]"},
		"variable":                {file: "wait-for: 2s", env: map[string]string{"NAVE_WAIT_FOR": "3s", "NAVE_LABEL": "a=1,b=2"}, want: "3s [a=1 b=2]"},
		"flag":                    {args: []string{"--wait-for=4s", "--label=c=3"}, env: map[string]string{"NAVE_WAIT_FOR": "3s"}, file: "label: [a=1]", want: "4s [c=3]"},
		"another command's key":   {file: "elsewhere: true", want: "1s []"},
		"a misspelt key":          {file: "wait-fro: 2s", want: "no such setting: wait-fro"},
		"a bad value":             {env: map[string]string{"NAVE_WAIT_FOR": "soon"}, want: "NAVE_WAIT_FOR"},
		"a list for one value":    {file: "wait-for: [1s, 2s]", want: "takes one value"},
		"a file that is no YAML":  {file: "{", want: "config file"},
		"a file that is missing":  {args: []string{"--config=missing.yaml"}, want: "config file missing.yaml"},
		"cobra's own are ignored": {env: map[string]string{"NAVE_HELP": "no"}, want: "1s []"},
	} {
		t.Run(name, func(t *testing.T) {
			for key, value := range c.env {
				t.Setenv(key, value)
			}
			if c.file != "" {
				path := filepath.Join(t.TempDir(), "config")
				if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
					t.Fatal(err)
				}
				t.Setenv("NAVE_CONFIG", path)
			}
			if got := resolved(c.args); !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// resolved runs a command, and returns its settings or its error.
func resolved(args []string) string {
	root := &cobra.Command{Use: "root", SilenceErrors: true, SilenceUsage: true}
	run, other := &cobra.Command{Use: "run", Run: func(*cobra.Command, []string) {}}, &cobra.Command{Use: "other"}
	wait, labels := run.Flags().Duration("wait-for", time.Second, ""), run.Flags().StringSlice("label", nil, "")
	other.Flags().Bool("elsewhere", false, "")
	root.AddCommand(run, other)
	Bind(root)
	root.SetArgs(append([]string{"run"}, args...))
	if err := root.Execute(); err != nil {
		return err.Error()
	}
	return fmt.Sprint(*wait, *labels)
}
