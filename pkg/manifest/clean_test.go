package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type cleaning struct{ reason, kind, before, after string }

func (c cleaning) document(body string) string {
	apiVersion, kind, _ := strings.Cut(c.kind, " ")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", apiVersion, kind, body)
}

const (
	written = "metadata: {name: a}, "
	dumped  = "metadata: {name: a, uid: u}, "

	allocated = "spec: {clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], ports: [{port: 80, nodePort: 30080}, {port: 81, nodePort: 30081}]}"
	chosen    = "spec: {clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30080}, {port: 81}]}"
)

var cleanings = []cleaning{
	{
		"the server's and nave's metadata goes", "apps/v1 Deployment",
		`metadata: {name: a, generateName: a-, uid: u, resourceVersion: "1", generation: 2, creationTimestamp: "2020-01-01T00:00:00Z",
		  ownerReferences: [{name: o}], finalizers: [example.com/operator], labels: {nave.dev/owner-id: x, app: a},
		  annotations: {nave.dev/owner: o, nave.dev/hash: h, nave.dev/adopted: "true", deployment.kubernetes.io/revision: "3"}}, status: {}`,
		"metadata: {name: a, labels: {app: a}}",
	},
	{"a written finalizer stays", "v1 ConfigMap", "metadata: {name: a, finalizers: [a.io/b, orphan]}", "metadata: {name: a, finalizers: [a.io/b]}"},
	{"nulls go", "v1 Pod", written + "spec: {affinity: null, volumes: [{emptyDir: {}, x: null}]}", written + "spec: {volumes: [{emptyDir: {}}]}"},
	{"a custom resource's nulls stay", "a.io/v1 Thing", "metadata: {name: a, labels: null}, spec: {a: null}", written + "spec: {a: null}"},
	{"allocated addresses go", "v1 Service", dumped + allocated, written + "spec: {ports: [{port: 80}, {port: 81}]}"},
	{"written addresses stay", "v1 Service", written + allocated, written + allocated},
	{"headless stays", "v1 Service", dumped + "spec: {clusterIP: None, ipFamilies: [IPv4]}", written + "spec: {clusterIP: None}"},
	{
		"last-applied shows a choice", "v1 Service",
		`metadata: {name: a, uid: u, annotations: {kubectl.kubernetes.io/last-applied-configuration:
		  '{"spec":{"clusterIP":"10.0.0.9","ports":[{"port":80,"nodePort":30080},{"port":81}]}}'}}, ` + allocated,
		written + chosen,
	},
	{
		"managedFields show a choice", "v1 Service",
		`metadata: {name: a, managedFields: [{manager: helm, fieldsV1: {"f:spec": {"f:clusterIP": {},
		  "f:ports": {'k:{"port":80,"protocol":"TCP"}': {"f:nodePort": {}}, 'k:{"port":81,"protocol":"TCP"}': {}}}}}]}, ` + allocated,
		written + chosen,
	},
	{
		"a generated selector goes", "batch/v1 Job",
		dumped + "spec: {selector: {matchLabels: {controller-uid: u}}, template: {metadata: {labels: {controller-uid: u, job-name: a, app: a}}}}",
		written + "spec: {template: {metadata: {labels: {app: a}}}}",
	},
	{
		"a manual selector stays", "batch/v1 Job",
		dumped + "spec: {manualSelector: true, selector: {matchLabels: {controller-uid: u}}}",
		written + "spec: {manualSelector: true, selector: {matchLabels: {controller-uid: u}}}",
	},
	{
		"a binding goes", "v1 PersistentVolumeClaim",
		"metadata: {name: a, uid: u, annotations: {pv.kubernetes.io/bound-by-controller: 'yes'}}, spec: {volumeName: v}", written + "spec: {}",
	},
	{
		"a volume that the claim named stays", "v1 PersistentVolumeClaim",
		"metadata: {name: a, uid: u, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: v}", written + "spec: {volumeName: v}",
	},
	{
		"the node and the token go", "v1 Pod",
		dumped + "spec: {nodeName: x, volumes: [{name: kube-api-access-ab1cd}], containers: [{volumeMounts: [{name: kube-api-access-ab1cd}, {name: b}]}]}",
		written + "spec: {containers: [{volumeMounts: [{name: b}]}]}",
	},
	{"generated secrets go", "v1 ServiceAccount", dumped + "secrets: [{name: a-token-ab1cd}, {name: b}]", written + "secrets: [{name: b}]"},
	{"stringData wins", "v1 Secret", written + "data: {a: eA==, b: eA==}, stringData: {a: hi}", written + "data: {a: aGk=, b: eA==}"},
	{
		"one cluster's token goes", "v1 Secret",
		dumped + "type: kubernetes.io/service-account-token, data: {token: eA==}", written + "type: kubernetes.io/service-account-token",
	},
	{
		"aggregated rules and a needless namespace go", "rbac.authorization.k8s.io/v1 ClusterRole",
		"metadata: {name: a, namespace: b}, aggregationRule: {}, rules: []", written + "aggregationRule: {}",
	},
}

func TestCleanKeepsOnlyWhatTheUserChose(t *testing.T) {
	for _, c := range cleanings {
		t.Run(c.reason, func(t *testing.T) {
			got, want := mustRead(t, c.document(c.before))[0], mustRead(t, c.document(c.after))[0]
			for pass := range 2 {
				Clean(got.Unstructured)
				if diff := cmp.Diff(want.Object, got.Object); diff != "" {
					t.Errorf("pass %d: %s", pass+1, diff)
				}
			}
		})
	}
}
