package sources_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// It plans a change to a SpokeCluster, which concerns the resources of all tests, so it runs alone.
func TestAVariableIsEachClustersOwnAndItsChangeIsPlannedAndHeldByAPause(t *testing.T) {
	s := fleet.Scene(t)
	setVar(s, eu, "2")
	manifests := flow.Documents(deployment("web", "'"+variable(s, "")+"'"), configMap("web, labels: {at: '${nave.cluster}'}", "${HOME} "+variable(s, "")))
	printed, err := s.TryNave(manifests, "bundle", "web", "-f", "-")
	rig.Must(t, err)
	s.Apply(flow.Documents(printed, flow.App("app", "{}", flow.Components(flow.Component("web", flow.Pods("web:${nave.cluster}"))))))
	s.AwaitStalled("bundle/web", "MissingVariable", us, variable(s, ""))
	awaitValue(s, eu, "web", "${HOME} 2")
	rig.Must(t, rig.Equal(int32(2), *rig.Await[appsv1.Deployment](s.On(eu), "web").Spec.Replicas))
	rig.Must(t, rig.Equal("web:"+us, rig.Await[appsv1.Deployment](s.On(us), "app-web").Spec.Template.Spec.Containers[0].Image))

	setVar(s, us, "3")
	revision := s.AwaitReady("bundle/web").Revision
	plan, _ := s.TryNave(flow.Resource("SpokeCluster", us, fmt.Sprintf("vars: {%s: 4}", s.Namespace)), "plan", "-f", "-")
	rig.Must(t, rig.Mentions(plan, "bundle/web", "On "+us, "-  replicas: 3", "+  replicas: 4"))

	s.Nave("rollout", "pause", "bundle/web")
	s.Nave("rollout", "status", "bundle/web")
	setVar(s, us, "4")
	s.AwaitNotReady("bundle/web", "paused")
	wantValue(s, us, "web", "${HOME} 3")
	s.Nave("rollout", "resume", "bundle/web")
	awaitValue(s, us, "web", "${HOME} 4")
	rig.Must(t, rig.Equal(revision, s.AwaitReady("bundle/web").Revision))
}
