package tenantview_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tenantview"
	"nave.dev/nave/pkg/text"
)

func spoke(t *testing.T, manifest string) (parsed v1alpha1.SpokeCluster) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(manifest), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

// assigned returns the Assignment of a namespace's App, whose replicas have not started.
func assigned(cluster, namespace string, state v1alpha1.AssignmentState, replicas int32, pod assignment.Pod) v1alpha1.Assignment {
	id := v1alpha1.ResourceID{Kind: "App", Namespace: namespace, Name: namespace + "-app"}
	record := assignment.Record{
		Share: assignment.Share{Active: true, Units: []assignment.UnitShare{{Name: "web", Replicas: replicas}}}, Pods: map[string]assignment.Pod{"web": pod},
	}
	stored := v1alpha1.Assignment{ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(cluster), Name: names.Assignment(id)}}
	stored.Spec.Resource, stored.Spec.State, stored.Spec.Sequence, stored.Spec.Record = id, state, 1, string(text.JSON(record))
	return stored
}

// sent returns a namespace's view as its caller gets it, and the text on the wire. A namespace has the label team with its name.
func sent(t *testing.T, namespace string, spokes []v1alpha1.SpokeCluster, assignments ...v1alpha1.Assignment) (tenantview.View, string) {
	t.Helper()
	fleet := tenantview.Fleet{Spokes: spokes, Assignments: assignments, Reservations: func(stored *v1alpha1.Assignment) []placement.Reservation {
		return decide.Parse(stored).Reservations()
	}}
	facts := tenantview.Facts{
		NamespaceLabels: map[string]string{"team": namespace, corev1.LabelMetadataName: namespace}, MostlySilent: true, WatchedSince: time.Unix(1e9, 0),
	}
	var wire bytes.Buffer
	if err := fleet.ViewOf(namespace, facts).Write(&wire); err != nil {
		t.Fatal(err)
	}
	view, err := tenantview.Read(bytes.NewReader(wire.Bytes()))
	if diff := cmp.Diff(facts, view.Facts); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	return view, wire.String()
}

func TestAViewHasTheClustersThatAdmitTheNamespaceOrHaveItsWork(t *testing.T) {
	const red, invalid = "{matchLabels: {team: red}}", "{matchLabels: {'not a key': red}}"
	for _, c := range []struct {
		reason, selector, status string
		work                     v1alpha1.AssignmentState
		want                     string
	}{
		{reason: "no selector admits all", selector: "null", want: "Admitted map[region:eu]"},
		{reason: "its own selector", selector: "{matchLabels: {team: blue}}", want: "Admitted map[region:eu]"},
		{reason: "another team's cluster is hidden", selector: red},
		{reason: "a mistyped selector reveals nothing", selector: invalid},
		{reason: "work that still runs there", selector: red, work: v1alpha1.StateRun, want: "Refused map[region:eu]"},
		{reason: "work under a mistyped selector", selector: invalid, work: v1alpha1.StateRun, want: "Undecided map[region:eu]"},
		{reason: "removed work shows only the name", selector: red, work: v1alpha1.StateRemove, want: "Refused map[]"},
		{reason: "so does an orphan", selector: red, status: "orphans: [{kind: App, namespace: blue, name: web}]", want: "Refused map[]"},
		{reason: "another team's orphan does not", selector: red, status: "orphans: [{kind: App, namespace: red, name: web}]"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			cluster := spoke(t, "{metadata: {name: eu, labels: {region: eu}}, spec: {namespaceSelector: "+c.selector+"}, status: {"+c.status+"}}")
			assignments := []v1alpha1.Assignment{assigned("eu", "red", v1alpha1.StateRun, 1, assignment.Pod{})}
			if c.work != "" {
				assignments = append(assignments, assigned("eu", "blue", c.work, 1, assignment.Pod{}))
			}
			view, _ := sent(t, "blue", []v1alpha1.SpokeCluster{cluster}, assignments...)
			got := ""
			for _, shown := range view.Clusters {
				got += fmt.Sprint(shown.Admission, " ", shown.Spoke.Labels)
			}
			if got != c.want || !equality.Semantic.DeepEqual(view.Assignments, assignments[1:]) {
				t.Errorf("want %q and its own Assignments, got %q and %+v", c.want, got, view.Assignments)
			}
		})
	}
}

func TestAViewHasWhatDecisionsReadAndNothingOfOthers(t *testing.T) {
	const shown = `
metadata:
  name: eu
  uid: u-1
  creationTimestamp: 2026-01-01T00:00:00Z
  deletionTimestamp: 2026-01-02T00:00:00Z
  labels: {region: eu}
  annotations: {nave.dev/frozen-until: "2026-02-01T00:00:00Z", nave.dev/frozen-reason: audit}
spec:
  vars: {domain: example.com}
  unschedulable: true
  taints: [{key: spot, effect: NoExecute}]
  nodeAutoscaling: {mode: Enabled}
  windows: [{cron: 0 9 * * 1, duration: 1h}]
  requireApproval: true
  fence: {outage: 2026-01-01T00:00:00Z}
status:
  conditions: [{type: Ready, status: "False", reason: Duplicate, message: "", lastTransitionTime: 2026-01-01T00:00:00Z}]
  taints: [{key: spot, effect: NoExecute, timeAdded: 2026-01-01T00:00:00Z}]
  liftedFence: {outage: 2026-01-01T00:00:00Z}
  ownHold: {frozenUntil: "2026-02-01T00:00:00Z", frozenReason: upgrade, windows: "[]"}
  kubernetesVersion: v1.34.0
  apis: [v1 Pod]
  scalableKinds: [{}]
  orphans: [{kind: App, namespace: blue, name: web}]
  capacity:
    nodes: 3
    readyNodes: 2
    allocatable: {cpu: 16}
    nodeGroups: [{count: 2, free: {cpu: 7500m, memory: 1Gi}, labelSet: 0, taints: [{key: gpu, effect: NoSchedule}]}]
    nodeLabels: {sets: [{labels: {disk: ssd}}]}
    explicitTolerations: [nvidia.com/gpu]
    autoscaler: {name: Karpenter}
`
	want, whole := spoke(t, shown), spoke(t, shown)
	whole.Annotations[corev1.LastAppliedConfigAnnotation], whole.Finalizers = "hidden", []string{"hidden"}
	whole.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "hidden"}}
	whole.Spec.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "team", Operator: metav1.LabelSelectorOpIn, Values: []string{"blue", "hidden"}},
	}}
	whole.Status.Conditions[0].Message, whole.Status.ClusterID, whole.Status.Usage, whole.Status.OrphanCount = "hidden", "hidden", &v1alpha1.UsageStatus{}, 3
	whole.Status.Orphans = append(whole.Status.Orphans, v1alpha1.Orphan{Kind: "App", Namespace: "hidden"}, v1alpha1.Orphan{Kind: "ClusterBundle", Name: "hidden"})
	whole.Status.Capacity.Requested = corev1.ResourceList{"hidden": resource.MustParse("1")}
	theirs := assigned("eu", "hidden", v1alpha1.StateRun, 1, assignment.Pod{NodeSelector: map[string]string{"team": "hidden"}})
	forged := assigned("eu", "blue", v1alpha1.StateRun, 1, assignment.Pod{})
	forged.Namespace = "hidden"

	view, wire := sent(t, "blue", []v1alpha1.SpokeCluster{whole}, theirs, forged)
	if strings.Contains(wire, "hidden") || len(view.Clusters) != 1 || !equality.Semantic.DeepEqual(want, view.Clusters[0].Spoke) {
		t.Errorf("want only\n%s\ngot\n%s", text.JSON(want), wire)
	}
}

func TestOthersReservationsAreOnlyRoomThatIsGone(t *testing.T) {
	three := assignment.Pod{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}}
	tolerant := assignment.Pod{Requests: three.Requests, Tolerations: []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}}
	const groups = "nodeGroups: [{count: 1, free: {cpu: 8}, taints: [{key: gpu, effect: NoSchedule}]}, {count: 0}, {count: 2, free: {cpu: 8}}]"
	for _, c := range []struct {
		reason, capacity, namespace string
		pod                         assignment.Pod
		want                        string
	}{
		{"a tainted node stays free", groups, "red", three, "1x8 1x2 1x5 "},
		{"unless the pods tolerate it", groups, "red", tolerant, "1x2 1x5 1x8 "},
		{"an old agent reports no groups", "readyNodes: 2, free: {cpu: 16}", "red", three, "1x2 1x5 "},
		{"its own follow from its Assignments", groups, "blue", three, "1x8 2x8 "},
	} {
		cluster := spoke(t, "{metadata: {name: eu}, status: {capacity: {"+c.capacity+"}}}")
		before := cluster.DeepCopy()
		view, _ := sent(t, "blue", []v1alpha1.SpokeCluster{cluster}, assigned("eu", c.namespace, v1alpha1.StateRun, 3, c.pod))
		got := ""
		for _, group := range view.Clusters[0].Spoke.Status.Capacity.NodeGroups {
			got += fmt.Sprintf("%dx%s ", group.Count, group.Free.Cpu())
		}
		if got != c.want || !equality.Semantic.DeepEqual(*before, cluster) {
			t.Errorf("%s: want %q and the fleet unchanged, got %q and %+v", c.reason, c.want, got, cluster.Status.Capacity)
		}
	}
}

func TestJoinedViewsAdmitEachNamespaceAsTheFleetDoes(t *testing.T) {
	var spokes []v1alpha1.SpokeCluster
	for name, selector := range map[string]string{
		"all": "{}", "blue": "{matchLabels: {team: blue}}", "red": "{matchLabels: {team: red}}", "mistyped": "{matchLabels: {'not a key': x}}",
	} {
		spokes = append(spokes, spoke(t, "{metadata: {name: "+name+", labels: {a: b}}, spec: {namespaceSelector: "+selector+"}, "+
			"status: {orphans: [{namespace: blue}, {namespace: red}]}}"))
	}
	views := map[string]tenantview.View{}
	for _, namespace := range []string{"blue", "red"} {
		views[namespace], _ = sent(t, namespace, spokes)
	}
	var got []string
	for _, joined := range tenantview.Spokes(views) {
		got = append(got, fmt.Sprintf("%s %s %s %d %d", joined.Name, tenantview.AdmissionOf(&joined, views["blue"].NamespaceLabels),
			tenantview.AdmissionOf(&joined, views["red"].NamespaceLabels), len(joined.Labels), len(joined.Status.Orphans)))
	}
	want := []string{"all Admitted Admitted 1 2", "blue Admitted Refused 1 2", "mistyped Undecided Undecided 0 2", "red Refused Admitted 1 2"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
