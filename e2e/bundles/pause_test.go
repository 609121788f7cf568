package bundles_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestAPausedDeploymentSaysSoAndHoldsWhatFollowsWithNoDeadline(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	site := func(image, paused string, spec ...string) {
		s.Apply(bundle("site", append(spec, manifests(
			deployment("web", flow.Pods(image), "replicas: 2", "paused: "+paused),
			configMap("late, annotations: {nave.dev/wave: '1'}", image)))...))
	}
	site("web:1", "true")
	s.AwaitNotReady("bundle/site", "Paused", "is paused; 0 of 2 replicas are ready")
	site("web:1", "false")
	s.AwaitReady("bundle/site")
	site("web:1", "true")
	s.AwaitReady("bundle/site", eu, "web: is paused; 2 of 2 replicas are ready")

	const held = "is paused; 2 of 2 replicas are ready, and 2 pods run an earlier template"
	site("web:2", "true")
	s.AwaitNotReady("bundle/site", "Paused", held)
	site("web:2", "true", "rollout: {progressDeadline: 1s}")
	s.AwaitNotReady("bundle/site", "Paused", held)
	s.AwaitHeartbeats(eu, 2)
	status := s.AwaitNotReady("bundle/site", "Paused", held)
	rig.Must(t,
		rig.Equal("", status.FailedRevision),
		rig.Equal(2, status.Clusters[0].ReadyReplicas),
		rig.Equal(v1alpha1.HealthPaused, rig.Get[v1alpha1.Bundle](s, "site").Status.Objects[0].Health),
		rig.Mentions(s.Nave("status", "bundle/site"), "Paused", held, "2/2"),
		holds("web:1")(rig.Get[corev1.ConfigMap](spoke, "late")))

	site("web:2", "false")
	rig.Must(t, rig.Equal("", s.AwaitReady("bundle/site").Clusters[0].Message), holds("web:2")(rig.Get[corev1.ConfigMap](spoke, "late")))
}

func TestAComponentThatIsPausedByHandSaysSo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	shop := func(image string) {
		s.Apply(flow.App("shop", flow.On(eu), flow.Components(
			flow.Component("api", flow.Pods(image)), flow.Component("web", flow.Pods(image), "dependsOn: [api]"))))
	}
	shop("a:1")
	s.AwaitReady("app/shop")
	spoke.Kubectl("rollout", "pause", "deployment/shop-api")
	s.AwaitReady("app/shop", "shop-api: is paused")
	rig.Must(t, rig.Mentions(rig.Get[v1alpha1.App](s, "shop").Status.Components[0].Message, "is paused"))

	shop("a:2")
	s.AwaitNotReady("app/shop", "Paused", "api: is paused; 1 of 1 replicas are ready, and 1 pod runs an earlier template")
	rig.Must(t, rig.Image("a:1")(rig.Get[appsv1.Deployment](spoke, "shop-web")))
	spoke.Kubectl("rollout", "resume", "deployment/shop-api")
	s.AwaitReady("app/shop")
}

func TestASuspendedJobIsWaitedForAndASuspendedCronJobIsNamed(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	nightly := flow.Object("batch/v1", "CronJob", "nightly",
		"spec: {suspend: true, schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}}}}")
	s.Apply(flow.Documents(
		bundle("base", manifests(job("setup", flow.Pods("setup:1"), "suspend: true"), nightly)),
		bundle("site", "dependsOn: [{kind: Bundle, name: base}]", manifests(configMap("page", "1")))))
	s.AwaitNotReady("bundle/base", "Paused", "setup: is suspended, with 0 of 1 completion")
	s.AwaitNotReady("bundle/site", "Paused", "waiting for Bundle base, which is paused")

	s.On(eu).Patch(rig.Get[batchv1.Job](s.On(eu), "setup"), `{"spec":{"suspend":false}}`)
	s.AwaitReady("bundle/base", "nightly: is suspended")
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Equal("is suspended", rig.Get[v1alpha1.Bundle](s, "base").Status.Objects[0].Message))
}

func TestPodsThatAnUpdateStrategyLeavesBehindAreCounted(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	site := func(image string) {
		as := func(kind, manifest string) string { return strings.Replace(manifest, "Deployment", kind, 1) }
		s.Apply(bundle("site", manifests(
			as("StatefulSet", deployment("db", flow.Pods(image), "serviceName: db", "replicas: 2", "updateStrategy: {rollingUpdate: {partition: 1}}")),
			as("DaemonSet", deployment("logs", flow.Pods(image), "updateStrategy: {type: OnDelete}")))))
	}
	site("a:1")
	rig.Must(t, rig.Equal("", s.AwaitReady("bundle/site").Clusters[0].Message))
	site("a:2")
	s.AwaitReady("bundle/site",
		"db: 2 of 2 replicas are ready, and 1 pod runs an earlier template, because the update's partition is 1", "because the update strategy is OnDelete")
}
