package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"nave.dev/nave/pkg/kube"
)

func TestAnEmptyKubeconfigLeadsNowhere(t *testing.T) {
	withoutKubeconfig(t)
	env := newEnvironment(genericiooptions.NewTestIOStreamsDiscard())
	env.kubectlFlags()
	if config, err := env.config(); err == nil || !strings.HasPrefix(kube.Explain(err), "no cluster is chosen") {
		t.Errorf("got %v, %v", config, err)
	}
}

func TestHowACommandEnds(t *testing.T) {
	for _, c := range []struct {
		err      error
		likeDiff string
		code     int
		printed  string
	}{
		{nil, "", 0, ""},
		{errors.New("the server says \x1b[2J"), "", 1, "error: the server says \\x1b[2J\n"},
		{exitCode(3), "", 3, ""},
		{fmt.Errorf("wrapped: %w", exitCode(1)), "true", 1, ""},
		{errors.New("stalled"), "true", 2, "error: stalled\n"},
	} {
		streams, _, _, errOut := genericiooptions.NewTestIOStreams()
		cmd := &cobra.Command{Annotations: map[string]string{exitsLikeDiff: c.likeDiff}}
		if code := conclude(t.Context(), newEnvironment(streams), cmd, c.err); code != c.code || errOut.String() != c.printed {
			t.Errorf("%v ends with code %d and %q, want %d and %q", c.err, code, errOut, c.code, c.printed)
		}
	}
}
