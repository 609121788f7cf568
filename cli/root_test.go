package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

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
		err     error
		code    int
		printed string
	}{
		{nil, 0, ""},
		{errors.New("the server says \x1b[2J"), 1, "error: the server says \\x1b[2J\n"},
		{exitError{code: 3}, 3, ""},
		{fmt.Errorf("wrapped: %w", exitError{code: 2, cause: errors.New("stalled")}), 2, "error: stalled\n"},
	} {
		streams, _, _, errOut := genericiooptions.NewTestIOStreams()
		if code := conclude(t.Context(), newEnvironment(streams), c.err); code != c.code || errOut.String() != c.printed {
			t.Errorf("%v ends with code %d and %q, want %d and %q", c.err, code, errOut, c.code, c.printed)
		}
	}
}
