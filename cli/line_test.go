package cli

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// typeLine runs a command line. A space at its end stands for an empty word, as in a request for completion.
func typeLine(t *testing.T, line string) (stdout, stderr string, code int) {
	t.Helper()
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	env := newEnvironment(streams)
	code = execute(t.Context(), env, rootCommand(env), strings.Split(line, " "))
	return out.String(), errOut.String(), code
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// withoutKubeconfig keeps a test from the clusters of whoever runs it.
func withoutKubeconfig(t *testing.T) {
	t.Helper()
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", writeFile(t, ""))
}

// muteHub returns a kubeconfig with the contexts hub and edge, whose server takes connections and never answers.
func muteHub(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return writeFile(t, fmt.Sprintf(`
current-context: hub
clusters: [{name: mute, cluster: {server: "https://%s"}}]
contexts: [{name: hub, context: {cluster: mute}}, {name: edge, context: {cluster: mute}}]`, listener.Addr()))
}

// everyCommand returns nave's own, without cobra's.
func everyCommand() []*cobra.Command {
	all := []*cobra.Command{rootCommand(newEnvironment(genericiooptions.NewTestIOStreamsDiscard()))}
	for i := 0; i < len(all); i++ {
		for _, sub := range all[i].Commands() {
			if sub.Name() != "help" && sub.Name() != "completion" {
				all = append(all, sub)
			}
		}
	}
	return all[1:]
}
