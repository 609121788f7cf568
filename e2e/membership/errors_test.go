package membership_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestEveryFailureIsOnePlainSentence(t *testing.T) {
	t.Parallel()
	at := func(address string) string {
		return editedKubeconfig(t, func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { cluster.Server = "https://" + address })
	}
	var (
		away      = at(freeAddress(t))
		mute      = at(listen(t).Addr().String())
		bare      = fleet.Kubeconfig(fleet.Spokes()[0])
		untrusted = editedKubeconfig(t, func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { cluster.TLSServerName = "other.example" })
		loggedOut = editedKubeconfig(t, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*user = clientcmdapi.AuthInfo{Token: "old"}
		})
		rightless = editedKubeconfig(t, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Impersonate = "bob" })
		empty     = filepath.Join(t.TempDir(), "empty")
		quiet     = "--metrics-bind-address=0 --health-probe-bind-address=0 "
	)
	rig.Must(t, os.WriteFile(empty, nil, 0o600))
	for _, c := range []struct{ args, phrase string }{
		{"init --kubeconfig " + away, "connection refused"},
		{"cordon a --kubeconfig " + mute, "no answer"},
		{"leave a --kubeconfig " + untrusted, "its certificate is not trusted"},
		{"cordon a --kubeconfig " + loggedOut, "does not accept your credentials"},
		{"cordon a --kubeconfig " + bare, "is not a nave hub"},
		{"cordon a --kubeconfig " + empty + "/missing", "read the kubeconfig"},
		{"hub " + quiet + "--kubeconfig " + empty, "no cluster is chosen"},
		{"cordon a --context nowhere", `"nowhere"`},
		{"cordon a --as bob", "ask the cluster's administrator"},
		{"init --no-deploy --as bob", "ask the cluster's administrator"},
		{"cordon nobody", "no cluster named nobody"},
		{"leave nobody", "no cluster named nobody"},
		{"join", "give the name of one cluster"},
		{"join Big.Name --print", "is no name for a cluster"},
		{"join a", "pass --spoke-kubeconfig, or --print"},
		{"join a --print --spoke-kubeconfig " + bare, "--print takes the place"},
		{"join a --print", "pass --hub-url"},
		{"join a --print --no-deploy --label region", "is not KEY=VALUE"},
		{"join a --no-deploy --spoke-kubeconfig " + away, "the spoke: cannot reach"},
		{"join a --no-deploy --spoke-kubeconfig " + rightless, "rights of cluster-admin"},
		{"join a --lable x", "unknown flag: --lable"},
		{"jion", "unknown command"},
		{"hub " + quiet + "--kubeconfig " + away, "connection refused"},
		{"hub " + quiet + "--kubeconfig " + bare, "is not a nave hub"},
		{"hub " + quiet + "--kubeconfig " + rightless, "ask the cluster's administrator"},
		{"hub " + quiet + "--log-level loud", "--log-level must be"},
		{"hub " + quiet + "--metrics-bind-address " + listen(t).Addr().String(), "set --metrics-bind-address"},
		{"spoke " + quiet + "--kubeconfig " + away, "connection refused"},
		{"spoke " + quiet + "--token-lifetime 1m", "at least 10m"},
	} {
		refused(t, c.phrase, strings.Fields(c.args)...)
	}
	rig.Must(t, gone(t, hub, member("a")))
}

func TestTheBinaryWorksAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	cmd := fleet.Nave(t.Context(), "--context", testbed.Hub, "cordon")
	cmd.Args[0] = "kubectl-nave"
	if said := try(t, cmd).stderr; !strings.Contains(said, "`kubectl nave cordon eu-1`") {
		t.Errorf("the plugin says: %s", said)
	}
}
