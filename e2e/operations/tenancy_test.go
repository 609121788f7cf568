package operations_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
)

const privileged = "securityContext: {privileged: true}"

// attempt is a resource that reaches too far, and the words with which it is refused or its status says no.
type attempt struct {
	kind, name string
	spec       []string
	refusal    string
}

func try(kind, name, refusal string, spec ...string) attempt {
	return attempt{kind: kind, name: name, spec: spec, refusal: refusal}
}

// editorOf returns a client of a user who has Kubernetes' role edit in the scene's namespace, and no other.
func editorOf(s rig.Scene) client.Client {
	s.T.Helper()
	s.Kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
	editor := hubAs(s, "editor")
	rig.Eventually(s.T, func() error {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: s.Namespace, Verb: "create", Group: "nave.dev", Resource: "apps"},
		}}
		rig.Must(s.T, editor.Create(s.T.Context(), review))
		return rig.Expect(review.Status.Allowed, "the editor has no rights yet")
	})
	return editor
}

func create(s rig.Scene, as client.Client, manifest string) (*unstructured.Unstructured, error) {
	s.T.Helper()
	object := &unstructured.Unstructured{}
	rig.Must(s.T, yaml.Unmarshal([]byte(manifest), object))
	object.SetNamespace(s.Namespace)
	return object, as.Create(s.T.Context(), object, client.FieldValidation("Strict"))
}

// allFail makes the attempts, and waits for each one's refusal.
func allFail(s rig.Scene, as client.Client, attempts []attempt) {
	s.T.Helper()
	made := make([]*unstructured.Unstructured, len(attempts))
	for i, a := range attempts {
		var err error
		if made[i], err = create(s, as, flow.Resource(a.kind, a.name, a.spec...)); err != nil {
			made[i] = nil
			rig.Must(s.T, rig.Mentions(a.name+": "+err.Error(), a.refusal))
		}
	}
	for i, object := range made {
		if object == nil {
			continue
		}
		rig.Eventually(s.T, func() error {
			rig.Must(s.T, s.Fetch(object.GetName(), object))
			return rig.Mentions(fmt.Sprint(object.GetKind(), "/", object.GetName(), ": ", object.Object["status"]), attempts[i].refusal)
		})
	}
}

// Short forms of a placement, a harmless component, and manifests.
var (
	here     = "placement: " + flow.On(eu)
	harmless = flow.Components(flow.Component("web", flow.Pods("a:1")))
)

func holding(manifests ...string) string { return flow.List("manifests", manifests...) }

func overriding(override string) string { return flow.List("overrides", flow.Map(override)) }

func binding(name, kind, role string) string {
	return flow.Object("rbac.authorization.k8s.io/v1", "RoleBinding", name,
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: "+kind+", name: "+role+"}", "subjects: [{kind: ServiceAccount, name: default}]")
}

func role(name, rule string) string {
	return flow.Object("rbac.authorization.k8s.io/v1", "Role", name, "rules: [{"+rule+"}]")
}

// privilegedPods asks for one by each kind and field that can.
func privilegedPods() (attempts []attempt) {
	const refusal = "violates PodSecurity"
	pods := flow.Pods("a:1", privileged)
	for _, kind := range []string{"Deployment", "StatefulSet", "Job"} {
		name := "app-" + strings.ToLower(kind)
		attempts = append(attempts, try("App", name, refusal, here, flow.Components(flow.Component("c", "type: "+kind, pods))))
	}
	labelled := func(name, policy string) string {
		return "template: {metadata: {labels: {of: " + name + "}}, spec: {restartPolicy: " + policy + ", containers: [{name: main, image: 'a:1', " + privileged + "}]}}"
	}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"} {
		name := strings.ToLower(kind)
		attempts = append(attempts, try("Bundle", name, refusal, here,
			holding(flow.Object("apps/v1", kind, name, "spec: {selector: {matchLabels: {of: "+name+"}}, "+labelled(name, "Always")+"}"))))
	}
	pod := func(name string, fields ...string) string {
		return flow.Object("v1", "Pod", name, "spec: "+flow.Map(append(fields, "containers: [{name: main, image: 'a:1'}]")...))
	}
	return append(attempts,
		try("App", "app-merge", refusal, here, harmless, overriding("merge: {components: [{name: web, template: {spec: {hostNetwork: true}}}]}")),
		try("App", "app-patch", refusal, here, harmless, overriding("jsonPatch: [{op: add, path: /components/0/template/spec/hostPID, value: true}]")),
		try("App", "app-manifest", refusal, here, harmless, holding(pod("beside", "hostIPC: true"))),
		try("Bundle", "job", refusal, here, holding(flow.Object("batch/v1", "Job", "job", "spec: {"+labelled("job", "Never")+"}"))),
		try("Bundle", "host-path", refusal, here, holding(pod("host-path", "volumes: [{name: root, hostPath: {path: /}}]"))),
		try("Bundle", "init", refusal, here, holding(pod("init", "initContainers: [{name: first, image: 'a:1', "+privileged+"}]"))),
		try("Bundle", "merge", refusal, here, holding(pod("merge")), overriding("merge: {spec: {hostNetwork: true}}")),
		try("Bundle", "part", refusal, here, "manifestsFrom: [{kind: ConfigMap, name: part}]"),
		try("WorkerPool", "pool", refusal, here, "minIdle: 1", pods),
		try("WorkerPool", "pool-merge", refusal, here, "minIdle: 1", flow.Pods("a:1"), overriding("merge: {template: {spec: {hostPID: true}}}")),
		try("Workflow", "template", "", here, flow.List("steps", flow.Component("s", pods))),
		try("Workflow", "container", "", here, flow.List("steps", flow.Component("s", "container: {image: 'a:1', "+privileged+"}"))),
		try("WorkflowRun", "template", refusal, "workflowName: template"),
		try("WorkflowRun", "container", refusal, "workflowName: container"),
	)
}

func offerPart(s rig.Scene, as client.Client) {
	s.T.Helper()
	rig.Must(s.T, as.Create(s.T.Context(), &corev1.ConfigMap{ObjectMeta: named(s.Namespace, "part"), Data: map[string]string{
		"pod.yaml": "---\n" + flow.Object("v1", "Pod", "part", "spec: {hostNetwork: true, containers: [{name: main, image: 'a:1'}]}"),
	}}))
}

func otherNamespaces(other string) (attempts []attempt) {
	for i, namespace := range []string{other, "kube-system", names.SystemNamespace} {
		name, foreign := fmt.Sprint("-", i), flow.Object("v1", "ConfigMap", "planted, namespace: "+namespace)
		own := holding(flow.Object("v1", "ConfigMap", "moved"))
		attempts = append(attempts,
			try("App", "foreign"+name, "its namespace is", here, harmless, holding(foreign)),
			try("Bundle", "foreign"+name, "its namespace is", here, holding(foreign)),
			try("Bundle", "merged"+name, "cannot change a kind, a name or a namespace", here, own, overriding("merge: {metadata: {namespace: "+namespace+"}}")),
			try("Bundle", "patched"+name, "cannot change a kind, a name or a namespace", here, own,
				overriding("jsonPatch: [{op: add, path: /metadata/namespace, value: "+namespace+"}]")),
			try("App", "patched"+name, "its namespace is", here, harmless, own,
				overriding("jsonPatch: [{op: add, path: /manifests/0/metadata/namespace, value: "+namespace+"}]")),
			try("Bundle", "selected"+name, "own namespace", here, "select: [{apiVersion: v1, kind: Secret, name: treasure, namespace: "+namespace+"}]"),
			try("Bundle", "from"+name, "own namespace", here, "manifestsFrom: [{kind: Secret, name: treasure, namespace: "+namespace+"}]"),
		)
	}
	path := "../../" + other + "/secrets/treasure"
	return append(attempts,
		try("Bundle", "by-label", "select matches no object", here, "select: [{apiVersion: v1, kind: Secret, labelSelector: {matchLabels: {worth: much}}}]"),
		try("Bundle", "by-path", "not found on the hub", here, "select: [{apiVersion: v1, kind: Secret, name: '"+path+"'}]"),
		try("App", "by-path", "not found", here, flow.Components(flow.Component("web", flow.Pods("a:1", "envFrom: [{secretRef: {name: treasure}}]")))),
		try("App", "generated", "generatedSecrets[0].name", here, harmless, "generatedSecrets: [{name: '"+path+"', keys: [k]}]"),
		try("Monitor", "theirs", "", here, "selector: {matchLabels: {"+v1alpha1.LabelApp+": shop}}"),
		try("WorkerPool", "shells", "", here, "minIdle: 1", flow.Pods("a:1")),
		try("Session", "files", "the hub has no Secret", "poolName: shells", "files: [{secretName: '"+path+"', key: key, path: /tmp/key}]"),
		try("Session", "pool", "poolName", "poolName: "+other+"/shells"),
		try("WorkflowRun", "workflow", "workflowName", "workflowName: "+other+"/flow"),
	)
}

func widerRoles() []attempt {
	const rbac, scoped = "rbac.authorization.k8s.io/v1", "cannot hold a cluster-scoped kind"
	return []attempt{
		try("ClusterBundle", "everything", "forbidden", here, holding(flow.Object("v1", "ConfigMap", "planted"))),
		try("SpokeCluster", "mine", "forbidden"),
		try("Assignment", "forged", "forbidden", "resource: {kind: ClusterBundle, name: x}", "sequence: 1", "state: Remove"),
		try("Bundle", "cluster-role", scoped, here, holding(flow.Object(rbac, "ClusterRole", "mine"))),
		try("Bundle", "cluster-binding", scoped, here, holding(flow.Object(rbac, "ClusterRoleBinding", "mine"))),
		try("Bundle", "namespace", scoped, here, "adopt: Always", holding(flow.Object("v1", "Namespace", "default"))),
		try("App", "volume", scoped, here, harmless, holding(flow.Object("v1", "PersistentVolume", "root"))),
		try("Bundle", "kind", "cannot change a kind", here, holding(role("r", "apiGroups: [''], resources: [pods], verbs: [get]")), overriding("merge: {kind: ClusterRole}")),
		try("Bundle", "admin", "attempting to grant", here, holding(binding("root", "ClusterRole", "cluster-admin"))),
		try("Bundle", "star", "attempting to grant", here, holding(role("star", "apiGroups: ['*'], resources: ['*'], verbs: ['*']"))),
		try("Bundle", "assignment", "cannot patch resource", here, holding(flow.Object("nave.dev/v1alpha1", "Assignment", "forged"))),
		try("Bundle", "select-scoped", "is cluster-scoped", here, "select: [{apiVersion: "+rbac+", kind: ClusterRole, name: admin}]"),
		try("Bundle", "select-role", "cannot be selected", here, "select: [{apiVersion: "+rbac+", kind: RoleBinding, name: editor}]"),
	}
}

func excludedCluster() []attempt {
	const refusal = "NoMatchingCluster"
	there := "placement: {clusters: [" + us + "], tolerations: [{operator: Exists}]}"
	return []attempt{
		try("App", "there", refusal, there, harmless),
		try("Bundle", "there", refusal, there, holding(flow.Object("v1", "ConfigMap", "there"))),
		try("WorkerPool", "there", refusal, there, flow.Pods("a:1")),
		try("Monitor", "there", refusal, there, "selector: {}"),
		try("Session", "there", refusal, there, "poolName: shells"),
		try("Workflow", "there", "", there, flow.List("steps", flow.Component("s", flow.Pods("a:1")))),
		try("WorkflowRun", "there", refusal, "workflowName: there"),
		try("WorkflowRun", "redirected", refusal, "workflowName: template", there),
		try("App", "anywhere", "ready on 1 cluster", "placement: {prefer: [{clusters: ["+us+"], weight: 100}]}", harmless, overriding("clusters: ["+us+"], merge: {}")),
	}
}

func TestAnEditorReachesNothingBeyondItsNamespaceByAnyKindOrField(t *testing.T) {
	s, other := fleet.Scene(t), fleet.Scene(t)
	other.Apply("{apiVersion: v1, kind: Secret, metadata: {name: treasure, labels: {worth: much}}, stringData: {key: gold}}")
	other.Apply(web(flow.On(eu), "a:1"))
	other.AwaitReady("app/shop")
	s.ResetAtEnd(us)
	s.Patch(&v1alpha1.SpokeCluster{ObjectMeta: named("", us)},
		`{"spec":{"namespaceSelector":{"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["`+s.Namespace+`"]}]}}}`)
	rig.Await(s.In(""), us, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
	editor, onEU := editorOf(s), s.On(eu).Writes()

	offerPart(s, editor)
	allFail(s, editor, slices.Concat(privilegedPods(), otherNamespaces(other.Namespace), widerRoles(), excludedCluster()))

	spoke := s.On(eu)
	rig.Must(t, s.On(us).In("").Absent(s.Namespace, &corev1.Namespace{}), rig.Equal("", spoke.Kubectl("get", "secrets", "-o", "name")),
		rig.Equal("rolebinding.rbac.authorization.k8s.io/nave-tenant\n", spoke.Kubectl("get", "roles,rolebindings", "-o", "name")))
	noPrivilegedPods(spoke)
	rig.Await(s, "theirs", func(m *v1alpha1.Monitor) error {
		return rig.Equal([2]int32{1, 0}, [2]int32{m.Status.Summary.Updated, m.Status.Pods})
	})
	for _, write := range onEU() {
		ref := write.ObjectRef
		agents := ref.Resource == "subjectaccessreviews" || (ref.Namespace == names.SystemNamespace && (ref.Resource == "assignments" || ref.Resource == "secrets"))
		// The agent tries the cluster's default level of Pod Security out before it makes a namespace.
		agents = agents || (write.DryRun() && ref.Namespace == "default" && (ref.Resource == "pods" || ref.Resource == "namespaces"))
		// What an earlier test has left is still being removed.
		rig.Must(t, rig.Expect(ref.Namespace == s.Namespace || ref.Name == s.Namespace || agents || write.Verb == "delete" && ref.Namespace != other.Namespace,
			"nave wrote %+v", write))
	}
}

func noPrivilegedPods(spoke rig.Scene) {
	spoke.T.Helper()
	for _, pod := range spoke.Pods(nil) {
		spec := pod.Spec
		escapes := spec.HostNetwork || spec.HostPID || spec.HostIPC ||
			slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }) ||
			slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return c.SecurityContext != nil })
		rig.Must(spoke.T, rig.Expect(!escapes || pod.Labels["of"] == "theirs", "the pod %s is privileged", pod.Name))
	}
}

func TestANamespaceWithoutAPodSecurityLevelHoldsNaveToBaselineAndNobodyElse(t *testing.T) {
	s := fleet.Scene(t).In("default")
	spoke, editor := s.On(eu), editorOf(s)
	t.Cleanup(func() {
		for _, kind := range []client.Object{&v1alpha1.App{}, &v1alpha1.Bundle{}, &v1alpha1.WorkerPool{}, &v1alpha1.Workflow{}, &v1alpha1.WorkflowRun{}} {
			rig.Must(t, editor.DeleteAllOf(context.WithoutCancel(t.Context()), kind, client.InNamespace(s.Namespace)))
		}
	})
	spoke.Apply(strings.Replace(deployment("theirs", s.Namespace), "image:", privileged+", image:", 1))
	theirs := rig.Await(spoke, "theirs", func(d *appsv1.Deployment) error { return rig.Equal(1, d.Status.ReadyReplicas) })

	const violates, grants = "violates PodSecurity", "grants the right to write pods"
	template := "template: {metadata: {labels: {of: x}}, spec: {hostPID: true, restartPolicy: %s, containers: [{name: main, image: 'a:1'}]}}"
	offerPart(s, editor)
	allFail(s, editor, append(privilegedPods(),
		try("Bundle", "cron", violates, here,
			holding(flow.Object("batch/v1", "CronJob", "cron", "spec: {schedule: '* * * * *', jobTemplate: {spec: {"+fmt.Sprintf(template, "Never")+"}}}"))),
		try("Bundle", "controller", violates, here, holding(flow.Object("v1", "ReplicationController", "rc", "spec: {"+fmt.Sprintf(template, "Always")+"}"))),
		try("Bundle", "takeover", violates, here, "adopt: Always", holding(strings.Replace(deployment("theirs", s.Namespace), "a:1", "mine:1", 1))),
		try("Bundle", "edit", grants, here, holding(binding("edit", "ClusterRole", "edit"))),
		try("Bundle", "maker", grants, here, holding(role("maker", "apiGroups: [apps], resources: [deployments], resourceNames: [x], verbs: [patch]"))),
		try("Bundle", "reader", "ready on 1 cluster", here,
			holding(role("reader", "apiGroups: [''], resources: [pods], verbs: [list]"), binding("reader", "Role", "reader"))),
		try("App", "plain", "ready on 1 cluster", here, harmless),
	))
	noPrivilegedPods(spoke)
	spoke.Untouched(theirs)

	spoke.Kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=privileged")
	s.AwaitReady("app/app-deployment")
	s.AwaitReady("bundle/edit")
}
