//go:build kind

package kind_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestTheSampleServesShowsItsFaultsHealsWithoutTheHubAndLeavesNothing(t *testing.T) {
	s := fleet.Scene(t)
	spoke, sample := s.On(prodA), s.Sample("app.yaml")
	s.Apply(sample)
	s.AwaitReady("app/shop", "2 clusters")
	awaitOutput(spoke, "deployment/shop-worker", "timeout 5 wget -qO- shop-web", "Hello from the shop")

	s.Apply(strings.Replace(sample, "name: worker\n              image: "+busybox, "name: worker\n              image: localhost/missing:1", 1))
	s.AwaitNotReady("app/shop", "spoke-", "worker", "ImagePullBackOff", "localhost/missing:1")
	s.Apply(sample)
	s.AwaitReady("app/shop")

	start := s.Stop(testbed.Hub)
	deleted := rig.Get[appsv1.Deployment](spoke, "shop-cache")
	spoke.Delete(deleted)
	rig.Await(spoke, "shop-cache", func(d *appsv1.Deployment) error {
		return rig.Expect(d.UID != deleted.UID && d.Status.ReadyReplicas == 1, "shop-cache is not repaired: %+v", d.Status)
	})
	start()

	s.Kubectl("delete", "app", "shop")
	for _, cluster := range fleet.Clusters() {
		rig.Eventually(t, func() error {
			left := s.On(cluster).Kubectl("get", "all,configmaps,pdb", "-l", v1alpha1.LabelApp, "-o", "name")
			return rig.Equal("", left+s.On(cluster).Kubectl("get", "assignments", "-A", "-o", "name"))
		})
	}
}

// podsByComponent returns the one pod of each of an App's components that keep running.
func podsByComponent(s rig.Scene, app string) map[string]types.UID {
	pods := map[string]types.UID{}
	for _, pod := range s.Pods(rig.OfApp(app)) {
		pods[pod.Labels[v1alpha1.LabelComponent]] = pod.UID
	}
	return pods
}

func TestPulpMigratesOnceKeepsItsDataAndFollowsItsSecret(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke, sample := s.On(prodA), s.Sample("app-pulp.yaml")
	s.Apply(sample)
	status := s.AwaitReady("app/pulp", "2 clusters")
	migration := rig.Get[batchv1.Job](s.On(status.OnceJobs[0].Cluster), "pulp-migrate")
	migrations := 0
	for _, cluster := range []string{prodA, prodB} {
		migrations += len(s.On(cluster).Pods(rig.Of("migrate")))
		api := rig.Get[appsv1.Deployment](s.On(cluster), "pulp-api")
		rig.Must(t, rig.Expect(!api.CreationTimestamp.Before(migration.Status.CompletionTime), "the API on %s did not wait for the migration", cluster))
	}
	rig.Must(t, rig.Equal(1, migrations))

	spoke.Kubectl("exec", "statefulset/pulp-database", "--", "sh", "-c", "echo a row > /data/table")
	spoke.Kubectl("exec", "deployment/pulp-worker", "--", "sh", "-c", "echo a package > /files/one")
	s.Apply(strings.Replace(sample, "echo ok >", "echo upgraded >", 1))
	s.AwaitReady("app/pulp")
	awaitOutput(spoke, "statefulset/pulp-database", "cat /data/index.html /data/table", "upgraded", "a row")
	awaitOutput(spoke, "deployment/pulp-cache", "timeout 5 wget -qO- pulp-content:24816/one", "a package")

	before := podsByComponent(spoke, "pulp")
	s.Kubectl("patch", "secret", "pulp-admin", "-p", `{"stringData":{"ADMIN_PASSWORD":"changed"}}`)
	awaitOutput(spoke, "deployment/pulp-worker", "echo $ADMIN_PASSWORD", "changed")
	s.AwaitReady("app/pulp")
	var restarted []string
	for component, pod := range podsByComponent(spoke, "pulp") {
		if before[component] != pod {
			restarted = append(restarted, component)
		}
	}
	slices.Sort(restarted)
	rig.Must(t, rig.Equal([]string{"api", "worker"}, restarted),
		rig.Equal(migration.UID, rig.Get[batchv1.Job](s.On(status.OnceJobs[0].Cluster), "pulp-migrate").UID))
}

func TestTheProxyServesItsConfiguration(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(s.Sample("app-proxy.yaml"))
	s.AwaitReady("app/sharding", "3 clusters")
	awaitOutput(s.On(canary), "deployment/sharding-proxy", "timeout 5 wget -qO- sharding-proxy:3307/orders.yaml", "shards: 4")
}
