package bundles_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestOnlyAWaveWaitsForHealth(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", manifests(
		configMap("late, annotations: {nave.dev/wave: '1'}", "1"),
		deployment("web", flow.ManualPods("web:1")),
		job("certificates", flow.Pods("certificates:1")))))

	rig.Await(spoke, "certificates", func(j *batchv1.Job) error { return rig.Equal(1, j.Status.Succeeded) })
	s.AwaitNotReady("bundle/site", "web", "0 of 1 replicas")
	rig.Must(t, spoke.Absent("late", &corev1.ConfigMap{}))
	spoke.Play(spoke.AwaitPendingPod(client.MatchingLabels{"app": "web"}), rig.Running())
	s.AwaitReady("bundle/site")
	rig.Must(t, spoke.Fetch("late", &corev1.ConfigMap{}))
}

func TestABundleWaitsForThoseItDependsOn(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(bundle("site", "dependsOn: [{kind: Bundle, name: base}]", manifests(configMap("page", "1"))))
	s.AwaitNotReady("bundle/site", "waiting for Bundle base", "not placed")
	s.Apply(bundle("base", manifests(deployment("db", flow.ManualPods("db:1")))))
	s.AwaitNotReady("bundle/site", "waiting for Bundle base to be ready")
	rig.Must(t, spoke.Absent("page", &corev1.ConfigMap{}))
	spoke.Play(spoke.AwaitPendingPod(client.MatchingLabels{"app": "db"}), rig.Running())
	s.AwaitReady("bundle/site")

	s.Apply(bundle("base", "dependsOn: [{kind: Bundle, name: site}]", manifests(deployment("db", flow.ManualPods("db:1")))))
	s.AwaitStalled("bundle/base", "DependencyCycle", "base -> site -> base")
}

func TestOneBadObjectHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("site", manifests(
		flow.Object("v1", "Service", "broken", "spec: {ports: [{port: 70000}]}"),
		deployment("web", flow.Pods("web:1")))))
	s.AwaitStalled("bundle/site", eu, "Service", "broken", "spec.ports[0].port")
	rig.Await(s.On(eu), "web", func(d *appsv1.Deployment) error { return rig.Equal(1, d.Status.ReadyReplicas) })
}

func TestAJobThatDeletesItselfRunsOnceForEachChange(t *testing.T) {
	s := fleet.Scene(t)
	spoke := s.On(eu)
	runs := s.Creations("jobs")
	apply := func(image, page string) {
		s.Apply(bundle("site", manifests(job("setup", flow.Pods(image), "ttlSecondsAfterFinished: 0"), configMap("page", page))))
		s.AwaitReady("bundle/site")
		spoke.AwaitGone("setup", &batchv1.Job{})
	}

	apply("setup:1", "1")
	s.Stop(eu)()
	apply("setup:1", "2")
	rig.Must(t, rig.Equal(1, runs()))
	apply("setup:2", "2")
	rig.Must(t, rig.Equal(2, runs()))
}

func TestAnImmutableChangeIsNamedUnlessTheObjectMayBeRecreated(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	frozen := func(metadata, value string) string {
		return bundle("site", manifests(flow.Object("v1", "ConfigMap", metadata, "immutable: true", "data: {key: '"+value+"'}")))
	}
	s.Apply(frozen("page", "1"))
	s.AwaitReady("bundle/site")
	s.Apply(frozen("page", "2"))
	s.AwaitStalled("bundle/site", "ImmutableField", "data cannot be changed", "nave.dev/recreate")
	rig.Must(t, holds("1")(rig.Get[corev1.ConfigMap](s.On(eu), "page")))

	s.Apply(frozen("page, annotations: {nave.dev/recreate: 'true'}", "2"))
	s.AwaitReady("bundle/site")
	rig.Must(t, holds("2")(rig.Get[corev1.ConfigMap](s.On(eu), "page")))
}
