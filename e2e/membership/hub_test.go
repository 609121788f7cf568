package membership_test

import (
	"path/filepath"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// hubAs returns a client of the hub that presents the token.
func hubAs(t *testing.T, token string) client.WithWatch {
	t.Helper()
	c, err := client.NewWithWatch(configAs(t, token), client.Options{Scheme: hub.Scheme(), Mapper: hub.RESTMapper()})
	rig.Must(t, err)
	return c
}

func configAs(t *testing.T, token string) *rest.Config {
	t.Helper()
	admin, err := fleet.RESTConfig(testbed.Hub)
	rig.Must(t, err)
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = token
	return config
}

// editedKubeconfig writes a variant of the hub's kubeconfig.
func editedKubeconfig(t *testing.T, edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(fleet.Kubeconfig(testbed.Hub))
	rig.Must(t, err)
	current := config.Contexts[config.CurrentContext]
	edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	path := filepath.Join(t.TempDir(), "kubeconfig")
	rig.Must(t, clientcmd.WriteToFile(*config, path))
	return path
}

func mailboxOf(name string) string {
	return "nave-spoke-" + name
}

func member(name string) *v1alpha1.SpokeCluster {
	return &v1alpha1.SpokeCluster{ObjectMeta: named("", name)}
}

func leaseOf(name string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: named(mailboxOf(name), "nave-heartbeat")}
}

func readiness(t *testing.T, name string) metav1.Condition {
	t.Helper()
	if ready := meta.FindStatusCondition(get(t, hub, member(name)).Status.Conditions, "Ready"); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

func awaitReadiness(t *testing.T, name string, status metav1.ConditionStatus, reason string) (ready metav1.Condition) {
	t.Helper()
	rig.Eventually(t, func() error {
		ready = readiness(t, name)
		return rig.Expect(ready.Status == status && ready.Reason == reason, "want %s to be %s for the reason %s, got %+v", name, status, reason, ready)
	})
	return ready
}

func awaitReady(t *testing.T, name string) {
	t.Helper()
	awaitReadiness(t, name, metav1.ConditionTrue, "Heartbeat")
}

// awaitHeartbeats is how a test lets time pass: it waits for that many renewals.
func awaitHeartbeats(t *testing.T, name string, count int) {
	t.Helper()
	for range count {
		last := get(t, hub, leaseOf(name)).Spec.RenewTime
		rig.Eventually(t, func() error {
			return rig.Expect(!get(t, hub, leaseOf(name)).Spec.RenewTime.Equal(last), "no heartbeat of %s", name)
		})
	}
}
