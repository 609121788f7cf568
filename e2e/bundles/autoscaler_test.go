package bundles_test

import (
	"testing"

	"nave.dev/nave/e2e/internal/flow"
)

func autoscaler(version, name, target string) string {
	return flow.Object("autoscaling/"+version, "HorizontalPodAutoscaler", name,
		"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}}")
}

func TestAnAutoscalerWithoutATargetIsAFaultAndOneWithoutMetricsIsNamed(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Documents(
		flow.App("shop", flow.On(eu), flow.Components(flow.Component("web", flow.Pods("a:1"), "autoscaling: {maxReplicas: 3}"))),
		bundle("site", manifests(deployment("web", flow.Pods("web:1")), autoscaler("v1", "web", "wep")))))
	s.AwaitNotReady("bundle/site", eu, "HorizontalPodAutoscaler", "FailedGetScale", "Deployment wep")

	s.Apply(bundle("site", manifests(deployment("web", flow.Pods("web:1")), autoscaler("v1", "web", "web"))))
	// The simulated nodes have no metrics.
	s.AwaitReady("bundle/site", "HorizontalPodAutoscaler", "FailedGetResourceMetric")
	s.AwaitReady("app/shop", "HorizontalPodAutoscaler", "FailedGetResourceMetric")
}

func TestAnAutoscalerHoldsUpNeitherTheWaveNorTheBundleThatBringsItsTarget(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("base", manifests(
		autoscaler("v2", "api", "api"), autoscaler("v2", "web", "web"), deployment("api, annotations: {nave.dev/wave: '1'}", flow.Pods("api:1")))))
	s.AwaitNotReady("bundle/base", "FailedGetScale", "Deployment web")
	s.Apply(bundle("site", "dependsOn: [{kind: Bundle, name: base}]", manifests(deployment("web", flow.Pods("web:1")))))
	s.AwaitReady("bundle/site")
	s.AwaitReady("bundle/base")
}
