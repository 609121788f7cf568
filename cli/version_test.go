package cli

import (
	"runtime"
	"strings"
	"testing"

	"nave.dev/nave/pkg/names"
)

func TestVersionNeedsNoHub(t *testing.T) {
	withoutKubeconfig(t)
	mute := " --kubeconfig " + muteHub(t)
	own := "Client  " + names.Version + " (" + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")\n"
	yaml := "client:\n  goVersion: " + runtime.Version() + "\n  platform: " + runtime.GOOS + "/" + runtime.GOARCH + "\n  version: " + names.Version + "\n"
	for _, c := range []struct{ line, want, why string }{
		{"nave version", own, "no cluster is chosen"},
		{"nave version -o yaml", yaml, "no cluster is chosen"},
		{"nave version --context nowhere" + mute, own, "nowhere"},
		{"nave version" + mute, own, "no answer within 3s"},
		{"nave version --request-timeout 50ms" + mute, own, "no answer"},
		{"nave version --client" + mute, own, ""},
		{"nave --version", "nave version " + names.Version + "\n", ""},
	} {
		stdout, stderr, code := typeLine(t, c.line)
		if stdout != c.want || code != 0 || !strings.Contains(stderr, c.why) || (c.why == "") != (stderr == "") {
			t.Errorf("%s: got %q, the code %d and the notes %q; want %q and a note with %q", c.line, stdout, code, stderr, c.want, c.why)
		}
	}
}
