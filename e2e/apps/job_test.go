package apps_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func migrating(placement, version string) string {
	return flow.App("shop", placement, flow.Components(
		flow.Component("migrate", "type: Job", "job: {scope: Once, backoffLimit: 0}", flow.ManualPods("migrate:"+version)),
		flow.Component("api", "dependsOn: [migrate]", flow.Pods("api:"+version))))
}

// runner waits for the one cluster on which the migration is under way.
func runner(s rig.Scene) (cluster string) {
	s.T.Helper()
	rig.Await(s, "shop", func(shop *v1alpha1.App) error {
		for _, run := range shop.Status.OnceJobs {
			if !run.Complete {
				cluster = run.Cluster
				return nil
			}
		}
		return fmt.Errorf("want a run under way, got %+v", shop.Status)
	})
	return cluster
}

func TestAMigrationRunsOnceWhateverRestartsOrMoves(t *testing.T) {
	s := fleet.Scene(t)
	created := s.Creations("jobs")
	s.Apply(migrating(flow.On(prodA, prodB), "1"))
	first := runner(s)
	pod := s.On(first).AwaitPendingPod(rig.Of("migrate"))
	s.Stop(testbed.Hub)()
	rig.Await(s, "shop", func(shop *v1alpha1.App) error {
		return rig.Expect(shop.Status.Summary.Updated == 2, "want both clusters to have answered, got %+v", shop.Status)
	})
	rig.Must(t, s.On(prodA).Absent("shop-api", &appsv1.Deployment{}), s.On(prodB).Absent("shop-api", &appsv1.Deployment{}))

	startAgent := s.Stop(first)
	s.On(first).Play(pod, rig.Exited(0))
	startAgent()
	s.AwaitReady("app/shop")

	s.On(first).Delete(rig.Get[batchv1.Job](s.On(first), "shop-migrate"))
	for _, placement := range []string{flow.On(canary), flow.On(canary, prodA, prodB)} {
		s.Apply(migrating(placement, "1"))
		s.AwaitReady("app/shop")
	}
	s.Nave("rollout", "restart", "app/shop")
	for _, cluster := range fleet.Spokes() {
		rig.Await(s.On(cluster), "shop-api", func(d *appsv1.Deployment) error {
			return rig.Expect(d.Spec.Template.Annotations[v1alpha1.AnnotationRestart] != "", "not restarted on %s", cluster)
		})
	}
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Expect(created() == 1, "want one run, got %d", created()))
}

func TestAMigrationOnASilentClusterIsRunAgainOnlyWhenAsked(t *testing.T) {
	s := fleet.Scene(t)
	created := s.Creations("jobs")
	s.Apply(migrating(flow.On(prodA, prodB), "1"))
	first := runner(s)
	other := map[string]string{prodA: prodB, prodB: prodA}[first]
	s.On(first).AwaitPendingPod(rig.Of("migrate"))

	startAgent := s.Stop(first)
	s.AwaitStalled("app/shop", "JobLost", first)
	rig.Must(t, rig.Expect(created() == 1, "want one run, got %d", created()))
	s.Nave("rollout", "resume", "app/shop")
	s.On(other).Play(s.On(other).AwaitPendingPod(rig.Of("migrate")), rig.Exited(0))
	rig.Await[appsv1.Deployment](s.On(other), "shop-api")

	startAgent()
	s.AwaitCluster(first, metav1.ConditionTrue)
	s.AwaitReady("app/shop")
	s.On(first).AwaitGone("shop-migrate", &batchv1.Job{})
}

func TestAFailedMigrationStopsTheUpgradeAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(migrating(flow.On(prodA, prodB), "1"))
	spoke := s.On(runner(s))
	spoke.Play(spoke.AwaitPendingPod(rig.Of("migrate")), rig.Exited(0))
	s.AwaitReady("app/shop")

	s.Apply(migrating(flow.On(prodA, prodB), "2"))
	spoke.Play(spoke.AwaitPendingPod(rig.Of("migrate")), rig.Exited(7))
	s.AwaitStalled("app/shop", "JobFailed", spoke.Cluster, "migrate", "code 7")
	rig.Await(s.On(prodA), "shop-api", rig.Image("api:1"))
	rig.Await(s.On(prodB), "shop-api", rig.Image("api:1"))
	s.AwaitCondition("app/shop", v1alpha1.ConditionAvailable, metav1.ConditionTrue)

	s.Nave("rollout", "resume", "app/shop")
	spoke.Play(spoke.AwaitPendingPod(rig.Of("migrate")), rig.Exited(0))
	s.AwaitReady("app/shop")
	rig.Await(s.On(prodA), "shop-api", rig.Image("api:2"))
	rig.Await(s.On(prodB), "shop-api", rig.Image("api:2"))
}

func TestAPerClusterJobRunsOnceForEachChangeOfItsOwnContent(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	created := s.Creations("jobs")
	for _, step := range []struct {
		job, web string
		runs     int
	}{{"seed:1", "web:1", 2}, {"seed:1", "web:2", 2}, {"seed:2", "web:2", 4}, {"seed:1", "web:2", 6}} {
		s.Apply(flow.App("shop", flow.On(prodA, prodB), flow.Components(flow.Component("seed", "type: Job", flow.Pods(step.job)), flow.Component("web", flow.Pods(step.web), "dependsOn: [seed]"))))
		s.AwaitReady("app/shop")
		rig.Must(t, rig.Expect(created() == step.runs, "want %d runs by %+v, got %d", step.runs, step, created()))
	}
}
