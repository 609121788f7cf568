package fields_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/fields"
)

func parse(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return content
}

// object returns an object of a kind, given as in "apps/v1 Deployment", with the given spec.
func object(t *testing.T, kind, spec string) map[string]any {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": "it"}, "spec": parse(t, spec)}
}

// managed maps a manager to the fields of the spec that it has, as in "a b.c env[X] env[X].value". Lists have the key name.
// A manager applies if its name ends with "!".
type managed map[string]string

func snapshot(t *testing.T, kind, spec string, managers managed) fields.Snapshot {
	result := fields.Snapshot{Object: object(t, kind, spec)}
	for name, paths := range managers {
		set := map[string]any{}
		for path := range strings.FieldsSeq(paths) {
			at := set
			for step := range strings.SplitSeq(strings.ReplaceAll("spec."+path, "[", ".["), ".") {
				key := "f:" + step
				if item, isItem := strings.CutPrefix(step, "["); isItem {
					key = `k:{"name":"` + strings.TrimSuffix(item, "]") + `"}`
				}
				if at[key] == nil {
					at[key] = map[string]any{}
				}
				at = at[key].(map[string]any)
			}
			at["."] = map[string]any{}
		}
		entry := metav1.ManagedFieldsEntry{Manager: strings.TrimSuffix(name, "!"), Operation: metav1.ManagedFieldsOperationUpdate, FieldsV1: &metav1.FieldsV1{}}
		if entry.Manager != name {
			entry.Operation = metav1.ManagedFieldsOperationApply
		}
		encoded, _ := json.Marshal(set)
		if err := entry.FieldsV1.UnmarshalJSON(encoded); err != nil {
			t.Fatal(err)
		}
		result.Managers = append(result.Managers, entry)
	}
	return result
}

func variable(name string) string {
	return strings.ReplaceAll(" env[X] env[X].name env[X].value ", "X", name)
}

func TestAPlanLeavesWhatTheManifestStatesAndWhatOthersHaveAdded(t *testing.T) {
	const thing, deployment = "example.com/v1 Thing", "apps/v1 Deployment"
	revised, adopted := fields.Change{Revised: true}, fields.Change{Revised: true, Adopted: true}
	for reason, c := range map[string]struct {
		kind, manifest, stored string
		managers               managed
		// intact is the spec when nave had the fields intactFields.
		intact, intactFields string
		change               fields.Change
		want                 string
		whole                bool
	}{
		"an apply drops what only nave manages": {
			thing, "{a: 2}", "{a: 1, b: 1, theirs: 1, default: 1}", managed{"nave!": "a b", "operator": "theirs"}, "", "", revised, "{a: 2, theirs: 1, default: 1}", false},
		"a default goes with its map": {
			thing, "{a: 1}", "{a: 1, probe: {port: 1, default: 1}}", managed{"nave!": "a probe.port"}, "", "", revised, "{a: 1}", false},
		"another's field keeps its map": {
			thing, "{a: 1}", "{a: 1, notes: {ours: 1, theirs: 1}}", managed{"nave!": "a notes.ours", "kubectl-rollout": "notes.theirs"}, "", "", revised, "{a: 1, notes: {theirs: 1}}", false},
		"a webhook's item keeps its list": {
			deployment, "{a: 1}", "{a: 1, env: [{name: A, value: 1}, {name: HOOK, value: 1}]}", managed{"nave!": "a" + variable("A")}, "", "", revised, "{a: 1, env: [{name: HOOK, value: 1}]}", true},
		"a webhook's resources are not those that nave created empty": {
			deployment, "{a: 1}", "{a: 1, resources: {requests: {cpu: 1}}}", managed{"nave": "a resources"}, "", "", revised, "{a: 1, resources: {requests: {cpu: 1}}}", false},
		"tuned rolling updates undo a switch to OnDelete": {
			"apps/v1 DaemonSet", "{rollingUpdate: {a: 1}}", "{type: OnDelete}", managed{"console": "type"}, "", "", fields.Change{}, "{rollingUpdate: {a: 1}}", true},
		"a strategy that was stated empty has only defaults": {
			"apps/v1 DaemonSet", "{updateStrategy: {type: OnDelete}}", "{updateStrategy: {type: RollingUpdate, rollingUpdate: {a: 1}}}", managed{"nave!": "updateStrategy"},
			"", "", revised, "{updateStrategy: {type: OnDelete}}", true},
		"a volume's default source makes way": {
			deployment, "{name: v, configMap: {name: c}}", "{name: v, emptyDir: {}}", managed{"nave!": "name"}, "", "", revised, "{name: v, configMap: {name: c}}", true},
		"kubectl's share keeps nothing": {
			thing, "{a: 1}", "{a: 1, b: 1}", managed{"nave!": "a b", "kubectl!": "b"}, "", "", revised, "{a: 1}", true},
		"a controller's share does": {
			thing, "{a: 1}", "{a: 1, b: 1}", managed{"nave!": "a b", "operator!": "b"}, "", "", revised, "{a: 1, b: 1}", false},
		"nave's own patch goes with a new manifest": {
			thing, "{a: 1}", "{a: 1, b: 1}", managed{"nave!": "a", "nave": "b"}, "", "", revised, "{a: 1}", true},
		"and not with a repair": {
			thing, "{a: 1}", "{a: 2, b: 1}", managed{"nave": "b", "kubectl-edit": "a"}, "", "", fields.Change{}, "{a: 1, b: 1}", false},
		"nor from a namespace": {
			"v1 Namespace", "{a: 1}", "{a: 1, b: 1}", managed{"nave!": "a", "nave": "b"}, "", "", revised, "{a: 1, b: 1}", false},
		"an installer that still shares is swept, but for the replicas": {
			thing, "{a: 1}", "{a: 1, b: 1, replicas: 3}", managed{"nave!": "a", "helm": "a b replicas"}, "", "", adopted, "{a: 1, replicas: 3}", true},
		"but not from a Secret": {
			"v1 Secret", "{a: 1}", "{a: 1, b: 1}", managed{"nave!": "a", "helm": "a b"}, "", "", adopted, "{a: 1, b: 1}", true},
		"nor if it has only added something since": {
			thing, "{a: 1}", "{a: 1, b: 1}", managed{"nave!": "a", "helm": "b"}, "", "", adopted, "{a: 1, b: 1}", false},
		"a map is emptied": {
			thing, "{budget: {}}", "{budget: {min: 1}}", managed{"nave!": "budget.min"}, "", "", revised, "{budget: {}}", true},
		"an atomic map is replaced": {
			thing, "{selector: {a: 1}}", "{selector: {b: 1}}", managed{"nave!": "selector"}, "", "", revised, "{selector: {a: 1}}", false},
		"a renamed item goes, and the item after it keeps its place": {
			thing, "{env: [{name: A, value: 1}]}", "{env: [{name: B, value: 1}, {name: C, value: 1}]}", managed{"kubectl-edit": variable("B"), "injector": variable("C")},
			"", "", fields.Change{}, "{env: [{name: A, value: 1}, {name: C, value: 1}]}", true},
		"an item that was there before is no substitute": {
			thing, "{env: [{name: A, value: 1}]}", "{env: [{name: C, value: 1}]}", managed{"injector": variable("C")},
			"{env: [{name: A, value: 1}, {name: C, value: 1}]}", variable("A"), fields.Change{}, "{env: [{name: C, value: 1}, {name: A, value: 1}]}", false},
		"nor is one beside an item that is new in the manifest": {
			thing, "{env: [{name: A, value: 1}]}", "{env: [{name: C, value: 1}]}", managed{"injector": variable("C")},
			"", "", revised, "{env: [{name: C, value: 1}, {name: A, value: 1}]}", false},
		"another branch goes": {
			thing, "{git: {url: a}}", "{bucket: {name: b}}", managed{"console": "bucket bucket.name"}, "{git: {url: a}}", "git.url", fields.Change{}, "{git: {url: a}}", true},
		"an operator that drops a false keeps what it adds": {
			thing, "{paused: false}", "{id: 7}", managed{"operator": "id"}, "{paused: false}", "paused", fields.Change{}, "{paused: false, id: 7}", false},
		"an edited field that the manifest drops goes": {
			thing, "{a: 1}", "{a: 1, b: 2}", managed{"nave!": "a", "console": "b"}, "{a: 1, b: 1}", "a b", revised, "{a: 1}", true},
		"a default follows the field that it comes from": {
			deployment, "{image: 'web:1'}", "{image: web, imagePullPolicy: Always}", managed{"nave!": "image"}, "", "", revised, "{image: 'web:1'}", true},
		"a webhook's choice does not": {
			deployment, "{image: 'web:2'}", "{image: 'web:1', imagePullPolicy: Always}", managed{"nave!": "image"}, "", "", revised, "{image: 'web:2', imagePullPolicy: Always}", false},
		"a ServiceAccount goes under both of its names": {
			deployment, "{a: 1}", "{a: 1, serviceAccountName: x, serviceAccount: x}", managed{"nave!": "a serviceAccountName"}, "", "", revised, "{a: 1}", true},
		"a PersistentVolumeClaim that others have grown stays grown": {
			"v1 PersistentVolumeClaim", "{resources: {requests: {storage: 1Gi}}}", "{resources: {requests: {storage: 2Gi}}}", managed{"resizer": "resources.requests.storage"},
			"", "", revised, "{resources: {requests: {storage: 2Gi}}}", false},
		"one that nave has grown is the manifest's": {
			"v1 PersistentVolumeClaim", "{resources: {requests: {storage: 1Gi}}}", "{resources: {requests: {storage: 2Gi}}}", managed{"nave!": "resources.requests.storage"},
			"", "", revised, "{resources: {requests: {storage: 1Gi}}}", false},
		"except in a rollback": {
			"v1 PersistentVolumeClaim", "{resources: {requests: {storage: 1Gi}}}", "{resources: {requests: {storage: 2Gi}}}", managed{"nave!": "resources.requests.storage"},
			"", "", fields.Change{Revised: true, Rollback: true}, "{resources: {requests: {storage: 2Gi}}}", false},
	} {
		change := c.change
		change.Manifest, change.Current = &unstructured.Unstructured{Object: object(t, c.kind, c.manifest)}, snapshot(t, c.kind, c.stored, c.managers)
		if c.intact != "" {
			change.Intact = new(snapshot(t, c.kind, c.intact, managed{"nave!": c.intactFields}))
		}
		plan := change.Plan()
		if diff := cmp.Diff(parse(t, c.want), plan.Whole().Object["spec"]); diff != "" || plan.NeedsWhole != c.whole {
			t.Errorf("%s: NeedsWhole is %t, and the spec (-want +got):\n%s", reason, plan.NeedsWhole, diff)
		}
		if !cmp.Equal(object(t, c.kind, c.stored), change.Current.Object) || !cmp.Equal(object(t, c.kind, c.manifest), change.Manifest.Object) {
			t.Errorf("%s: the plan has changed its input", reason)
		}
	}
}

func TestAnApplyStatesOfALeftFieldOnlyWhatItMust(t *testing.T) {
	const thing = "example.com/v1 Thing"
	for reason, c := range map[string]struct {
		path, manifest, stored string
		managers               managed
		want                   string
		pinned                 bool
	}{
		"another's field is left out":  {"spec.b", "{a: 1, b: 1}", "{a: 1, b: 2}", managed{"nave!": "a", "x": "b"}, "{a: 1}", false},
		"and so is its emptied map":    {"spec.m.b", "{a: 1, m: {b: 1}}", "{a: 1, m: {b: 2}}", managed{"nave!": "a", "x": "m.b"}, "{a: 1}", false},
		"and one that was removed":     {"spec.b", "{a: 1, b: 1}", "{a: 1}", managed{"nave!": "a"}, "{a: 1}", false},
		"nave's keeps its value":       {"spec.b", "{b: 3}", "{b: 1}", managed{"nave!": "b"}, "{b: 1}", true},
		"also if the manifest is mute": {"spec.m.b", "{a: 1}", "{a: 1, m: {b: 1}}", managed{"nave!": "a m.b"}, "{a: 1, m: {b: 1}}", true},
		"a map is shared out":          {"spec.m", "{m: {a: 3, b: 3}}", "{m: {a: 1, b: 2}}", managed{"nave!": "m.a", "x": "m.b"}, "{m: {a: 1}}", true},
		"a name may hold dots":         {"spec.m.example.com/a", "{a: 1, m: {example.com/a: 1}}", "{a: 1, m: {example.com/a: 2}}", managed{"nave!": "a"}, "{a: 1}", false},
		"an atomic list is copied from": {"spec.l[*].b", "{l: [{a: 3, b: 3}, {a: 3, b: 3}]}", "{l: [{a: 1, b: 2}]}", managed{"x": "l"},
			"{l: [{a: 3, b: 2}, {a: 3, b: 3}]}", true},
		"by the names of its items": {"spec.l[data].count", "{l: [{name: data, count: 1}, {name: main, count: 1}]}", "{l: [{name: main, count: 3}, {name: data, count: 9}]}", managed{"x": "l"},
			"{l: [{name: data, count: 9}, {name: main, count: 1}]}", true},
		"an item is found by its key": {"spec.env[0].value", "{env: [{name: A, value: 1}]}", "{env: [{name: C, value: 3}, {name: A, value: 2}]}",
			managed{"nave!": variable("A"), "x": variable("C")}, "{env: [{name: A, value: 2}]}", true},
	} {
		path, err := assignment.ParseIgnoredPath(c.path)
		if err != nil {
			t.Fatal(err)
		}
		plan := fields.Change{
			Manifest: &unstructured.Unstructured{Object: object(t, thing, c.manifest)}, Current: snapshot(t, thing, c.stored, c.managers), Leave: []assignment.Path{path},
		}.Plan()
		if diff := cmp.Diff(parse(t, c.want), plan.Apply.Object["spec"]); diff != "" || plan.Pinned != c.pinned {
			t.Errorf("%s: Pinned is %t, and the spec (-want +got):\n%s", reason, plan.Pinned, diff)
		}
	}
}

func TestOnlyWhatIsBesideARefusedFieldIsAnObstacle(t *testing.T) {
	const thing = "example.com/v1 Thing"
	plan := fields.Change{
		Manifest: &unstructured.Unstructured{Object: object(t, thing, "{pod: {probe: {tcp: 2}}}")},
		Current: snapshot(t, thing, "{pod: {sidecar: 1, probe: {default: 1, http: 1, insisted: 1}}}",
			managed{"kubectl-edit": "pod.probe.http pod.sidecar", "operator!": "pod.probe.insisted"}),
	}.Plan()
	got := plan.Obstacles(assignment.Path{"spec", "pod", "probe", "tcp"})
	if diff := cmp.Diff([]assignment.Path{{"spec", "pod", "probe", "http"}, {"spec", "pod", "probe", "default"}}, got); diff != "" {
		t.Fatal(diff)
	}
	if diff := cmp.Diff(parse(t, "{pod: {sidecar: 1, probe: {default: 1, insisted: 1, tcp: 2}}}"), plan.Without(got[0]).Whole().Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestPortsThatFormat1PiledUpGoOnlyWithANewManifest(t *testing.T) {
	pods := func(ports string) map[string]any {
		return object(t, "apps/v1 Deployment", "{template: {spec: {containers: [{name: main, ports: ["+ports+"]}]}}}")
	}
	const port = "{containerPort: 80, protocol: TCP}"
	applied := metav1.ManagedFieldsEntry{Manager: "nave", Operation: metav1.ManagedFieldsOperationApply, FieldsV1: &metav1.FieldsV1{}}
	const set = `{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:ports":{"k:{\"containerPort\":80,\"protocol\":\"\"}":{}}}}}}}}`
	if err := applied.FieldsV1.UnmarshalJSON([]byte(set)); err != nil {
		t.Fatal(err)
	}
	for revised, want := range map[bool]string{false: port + ", " + port, true: "{containerPort: 80}"} {
		plan := fields.Change{
			Manifest: &unstructured.Unstructured{Object: pods("{containerPort: 80}")},
			Current:  fields.Snapshot{Object: pods(port + ", " + port), Managers: []metav1.ManagedFieldsEntry{applied}},
			Revised:  revised,
		}.Plan()
		if diff := cmp.Diff(pods(want)["spec"], plan.Apply.Object["spec"]); diff != "" {
			t.Errorf("with Revised %t (-want +got):\n%s", revised, diff)
		}
	}
}
