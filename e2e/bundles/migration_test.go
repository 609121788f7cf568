package bundles_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/e2e/internal/rig"
)

// These are the steps of docs/migration.md, with kubectl as the old manager.
func TestABundleTakesAnotherManagersDeploymentWithoutARestart(t *testing.T) {
	t.Parallel()
	const manifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}}}`
	s := fleet.Scene(t)
	spoke := s.On(us)
	spoke.Kubectl("create", "namespace", s.Namespace)
	spoke.Apply(manifest)
	spoke.Kubectl("rollout", "status", "deployment/web")
	before := rig.Get[appsv1.Deployment](spoke, "web")

	spoke.Kubectl("label", "namespace", s.Namespace, "nave.dev/tenant=true")
	bundle, err := s.TryNave("---\n"+manifest, "bundle", "shop", "-f", "-", "--adopt", "--cluster-selector", "tier=prod")
	rig.Must(t, err)
	s.Apply(bundle)
	s.Nave("rollout", "status", "bundle/shop", "--timeout", "2m")

	after := rig.Get[appsv1.Deployment](spoke, "web")
	rig.Must(t, rig.Equal(before.UID, after.UID), rig.Equal(before.Spec, after.Spec), rig.Equal("true", after.Annotations["nave.dev/adopted"]))
}
