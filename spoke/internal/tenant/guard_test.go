package tenant

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestEveryPatchOfPodsOrRulesIsJudged(t *testing.T) {
	deployments := appsv1.Resource("deployments")
	for _, c := range []struct {
		resource schema.GroupResource
		patch    string
		want     bool
	}{
		{deployments, `{"metadata": {"labels": null}, "spec": {"replicas": 1}}`, false},
		{deployments, `{"spec": {"template": {"spec": {"hostPID": true}}}}`, true},
		{deployments, `[{"op": "add", "path": "/spec/template/spec/hostPID", "value": true}]`, true},
		{corev1.Resource("pods"), `{"metadata": {"labels": null}}`, false},
		{corev1.Resource("pods"), `{"spec": {"containers": []}}`, true},
		{roles, `{"rules": []}`, true},
	} {
		if got := changesContent(c.resource, []byte(c.patch)); got != c.want {
			t.Errorf("%s of %s: got %v", c.patch, c.resource, got)
		}
	}
}
