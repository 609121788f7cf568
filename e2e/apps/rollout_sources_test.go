package apps_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestRolloutStatusWaitsForAnEditOfASourceThatTheHubHasNotSeen(t *testing.T) {
	s := fleet.Scene(t)
	settings := func(value string) string { return flow.Object("v1", "ConfigMap", "settings", "data: {key: "+value+"}") }
	s.Apply(flow.Documents(settings("old"), shop(flow.Pods("web:1", "envFrom: [{configMapRef: {name: settings}}]"))))
	s.AwaitReady("app/shop")

	// A hub that is stopped is one that has yet to get round to this App.
	start := s.Stop(testbed.Hub)
	s.Apply(settings("new"))
	status := s.StartNave("rollout", "status", "app/shop")
	status.AwaitLine("Waiting for the hub to see", "ConfigMap")
	start()
	rig.Must(t, rig.Equal(0, status.AwaitExit()))
	for _, spoke := range fleet.Spokes() {
		used := rig.Get[appsv1.Deployment](s.On(spoke), "shop-web").Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
		rig.Must(t, rig.Equal("new", rig.Get[corev1.ConfigMap](s.On(spoke), used).Data["key"]))
	}

	t.Log("An edit that makes no revision ends the wait too")
	s.Kubectl("label", "configmap", "settings", "team=web")
	rig.Must(t, rig.Mentions(s.Nave("rollout", "status", "app/shop"), "is ready"))
}
