package manifest

import "testing"

func TestCheck(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com},
  spec: {group: example.com, names: {kind: Thing}, scope: Cluster}}
---
`
	for _, c := range []struct{ reason, input, namespace, want string }{
		{"one name in two kinds", mapA + "---\n" + pod + "---\n" + thing, "shop", ""},
		{"one name in two namespaces", mapA + "---\n" + mapA + "  namespace: b", "", ""},
		{"a duplicate", mapA + "---\n" + mapA + "  namespace: shop", "shop", "in, document 2: ConfigMap a: duplicate of in, document 1"},
		{"a duplicate in default", mapA + "---\n" + mapA + "  namespace: default", "", "duplicate"},
		{"a duplicate of the bundle's own kind", crd + thing + "---\n" + thing + "  namespace: b", "", "duplicate"},
		{"a foreign namespace", mapA + "  namespace: b", "shop", "its namespace is b but the Bundle's is shop"},
		{"a cluster-scoped kind", crd + thing, "shop", "Thing a: a Bundle cannot hold a cluster-scoped kind"},
		{"a removed version", "{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}}", "", "1.22: use networking.k8s.io/v1"},
		{"a served beta", "{apiVersion: networking.k8s.io/v1beta1, kind: ServiceCIDR, metadata: {name: a}}", "", ""},
		{"a wave", mapA + "  annotations: {nave.dev/wave: '-2'}", "", ""},
		{"a bad wave", mapA + "  annotations: {nave.dev/wave: first}", "", "nave.dev/wave has to be an integer"},
		{"a number for a label", mapA + "  labels: {version: 1.10}", "", "version in metadata.labels is not text"},
		{"a quantity that takes hours to parse", "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {overhead: {cpu: '1e-999999999'}}}", "", "overhead.cpu is too large or too small"},
		{"a hash that looks like one", mapA + "  labels: {commit: '12e45678'}", "", ""},
		{"generateName", "{apiVersion: v1, kind: Pod, metadata: {generateName: a-}}", "", "Pod a-: no metadata.name: generateName"},
		{"a Secret in lower case", "{apiVersion: v1, kind: secret, metadata: {name: a}}", "", "Kubernetes has Secret, at an apiVersion such as v1"},
		{"a kind in the wrong group", "{apiVersion: v1, kind: Deployment, metadata: {name: a}}", "", "such as apps/v1"},
		{"a misspelt Secret", "{apiVersion: v1, kind: Secrets, metadata: {name: a}}", "", "v1 has ComponentStatus, ConfigMap,"},
		{"a misspelt workload", "{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: a}}", "", "apps/v1 has ControllerRevision, DaemonSet, Deployment,"},
		{"a kind of a newer Kubernetes", "{apiVersion: scheduling.k8s.io/v1beta1, kind: Workload, metadata: {name: a}}", "", ""},
		{"a third party's Secret", "{apiVersion: vault.example.com/v1, kind: Secret, metadata: {name: a}}", "", ""},
		{"a name that no server takes", "{apiVersion: v1, kind: Pod, metadata: {name: My_Pod}}", "", "lower-case letters"},
		{"a role's name", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: 'system:Reader'}}", "", ""},
		{"a path for a name", "{apiVersion: v1, kind: Pod, metadata: {name: ../a}}", "", "a name cannot"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			if err := Check(mustRead(t, c.input), c.namespace); c.want != "" {
				wantError(t, err, c.want)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
