package bundles_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/variety"
	"nave.dev/nave/hack/testbed"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the generated manifests")
	pairs = flag.Int("pairs", 3, "how many pairs of manifests to generate for each kind and each history; -short makes that 1")
)

// history is what happens to an object before its manifest changes from A to B.
type history struct {
	name string
	// installer makes it from A, and nave adopts it. Without one nave makes it.
	installer func(s rig.Scene, object *unstructured.Unstructured)
	// editor then changes a field that A states. With the policy Report that edit stands until B comes.
	editor string
	drift  v1alpha1.DriftPolicy
}

var histories = []history{
	{name: "nave"},
	{name: "kubectl", installer: func(s rig.Scene, object *unstructured.Unstructured) { s.Apply(encode(s, object)) }},
	{name: "helm3", installer: func(s rig.Scene, object *unstructured.Unstructured) {
		rig.Must(s.T, s.Client().Create(s.T.Context(), object, client.FieldOwner("helm")))
	}},
	{name: "helm4", installer: func(s rig.Scene, object *unstructured.Unstructured) { applyAs(s, object, "helm") }},
	{name: "terraform", installer: func(s rig.Scene, object *unstructured.Unstructured) { applyAs(s, object, "Terraform") }},
	{name: "unmanaged", installer: func(s rig.Scene, object *unstructured.Unstructured) {
		rig.Must(s.T, s.Client().Create(s.T.Context(), object))
		s.Patch(object, `{"metadata":{"managedFields":[{}]}}`)
	}},
	{name: "edited", editor: "kubectl-edit"},
	{name: "edited-elsewhere", editor: "a-console"},
	{name: "edit-stands", editor: "kubectl-edit", drift: v1alpha1.DriftReport},
}

func applyAs(s rig.Scene, object *unstructured.Unstructured, manager client.FieldOwner) {
	// A server-side apply does not take every manifest.
	if s.Client().Apply(s.T.Context(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()), manager) != nil {
		rig.Must(s.T, s.Client().Create(s.T.Context(), object, manager))
	}
}

// specimen is one object's pair of manifests.
type specimen struct {
	history
	draw variety.Draw
	a, b *unstructured.Unstructured
}

// It restarts the agent, and so runs before the parallel tests.
func TestGoingFromOneManifestToAnotherLeavesWhatCreatingTheSecondWould(t *testing.T) {
	if testing.Short() {
		*pairs = 1
	}
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.AwaitReady(applyClusterBundle(s, manifests(
		flow.Object("v1", "Namespace", s.Namespace+", labels: {nave.dev/tenant: 'true', pod-security.kubernetes.io/enforce: privileged}"),
		flow.Object("v1", "Namespace", s.Namespace+"-fresh"),
		gadgetCRD(s, version("v1", variety.GadgetSchema, "storage: true")), gadgetRole(s))))

	specimens := generate(s)
	send := func(manifest func(specimen) *unstructured.Unstructured) {
		for _, h := range histories {
			var objects []string
			for _, one := range specimens {
				if one.name == h.name {
					objects = append(objects, encode(s, manifest(one)))
				}
			}
			spec := []string{"adopt: Always", manifests(objects...)}
			if h.drift != "" {
				spec = append(spec, "drift: "+string(h.drift))
			}
			s.Apply(bundle(h.name, spec...))
		}
	}
	first, second := func(one specimen) *unstructured.Unstructured { return one.a }, func(one specimen) *unstructured.Unstructured { return one.b }

	t.Log("Adoption changes nothing but the metadata")
	installed := map[string]*unstructured.Unstructured{}
	for _, one := range specimens {
		if one.installer != nil {
			one.installer(spoke, one.a.DeepCopy())
			installed[one.a.GetName()] = stored(spoke, one.a)
		}
	}
	send(first)
	awaitAsCreated(spoke, specimens, first)
	for _, before := range installed {
		rig.Must(t, rig.Equal(before.Object["spec"], stored(spoke, before).Object["spec"]))
	}

	t.Log("A hand edit is undone")
	var repaired []specimen
	for _, one := range specimens {
		if one.editor != "" && edit(spoke, one) && one.drift == "" {
			repaired = append(repaired, one)
		}
	}
	rig.Must(t, rig.Expect(len(repaired) >= *pairs*len(variety.Kinds), "only %d objects could be edited", len(repaired)))
	awaitAsCreated(spoke, repaired, first)

	t.Log("The next manifest is all that counts")
	send(second)
	awaitAsCreated(spoke, specimens, second)

	t.Log("Nothing more is written, not even by an agent that starts anew")
	// The first history's Jobs have no pods.
	s.AwaitNotReady("bundle/"+histories[0].name, "has not completed")
	for _, h := range histories[1:] {
		s.AwaitReady("bundle/" + h.name)
	}
	writes := spoke.Writes()
	s.Stop(eu)()
	rig.Eventually(t, func() error {
		checked := map[string]bool{}
		for _, write := range writes() {
			checked[write.ObjectRef.Name] = write.ObjectRef.Namespace == s.Namespace
		}
		i := slices.IndexFunc(specimens, func(one specimen) bool { return one.b.GetKind() != "Job" && !checked[one.b.GetName()] })
		return rig.Expect(i < 0, "the agent has not yet checked specimen %d", i)
	})
	s.AwaitHeartbeats(eu, 1)
	rig.Must(t, rig.Equal([]rig.Write{}, slices.DeleteFunc(writes(), func(w rig.Write) bool {
		return w.DryRun() || w.ObjectRef.Namespace != s.Namespace
	})))
}

func generate(s rig.Scene) (specimens []specimen) {
	for _, h := range histories {
		for _, kind := range variety.Kinds {
			// A Job cannot change, and only one that nave has made is replaced.
			for i := 0; i < *pairs && (kind != "Job" || h.name == "nave"); i++ {
				name := strings.ToLower(fmt.Sprint(h.name, "-", kind, "-", i))
				one := specimen{history: h, draw: variety.Draw{Seed: fmt.Sprint(*seed, name)}}
				next := variety.Draw{Seed: one.draw.Seed, Distance: []int{100, 30, 10}[i%3]}
				one.a, one.b = one.draw.Manifest(kind, name, group(s)), next.Manifest(kind, name, group(s))
				rig.Must(s.T, unstructured.SetNestedField(one.b.Object, "b", "metadata", "labels", "version"))
				one.a.SetNamespace(s.Namespace)
				one.b.SetNamespace(s.Namespace)
				specimens = append(specimens, one)
			}
		}
	}
	return specimens
}

func encode(s rig.Scene, object *unstructured.Unstructured) string {
	encoded, err := object.MarshalJSON()
	rig.Must(s.T, err)
	return strings.TrimSpace(string(encoded))
}

func stored(s rig.Scene, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := manifest.DeepCopy()
	rig.Must(s.T, s.Fetch(manifest.GetName(), object))
	return object
}

// awaitAsCreated waits until each object is nave's, and is what the API server makes of its manifest in a fresh namespace.
func awaitAsCreated(s rig.Scene, specimens []specimen, manifest func(specimen) *unstructured.Unstructured) {
	s.T.Helper()
	created := map[string]map[string]any{}
	for _, one := range specimens {
		fresh := manifest(one).DeepCopy()
		fresh.SetNamespace(s.Namespace + "-fresh")
		rig.Must(s.T, s.Client().Create(s.T.Context(), fresh, client.DryRunAll))
		created[fresh.GetName()] = chosen(fresh)
	}
	specimens = slices.Clone(specimens)
	rig.Eventually(s.T, func() error {
		var problems []error
		specimens = slices.DeleteFunc(specimens, func(one specimen) bool {
			object := manifest(one).DeepCopy()
			err := s.Fetch(object.GetName(), object)
			if err == nil {
				err = errors.Join(rig.Expect(object.GetLabels()[v1alpha1.LabelOwner] != "", "it is not nave's"), rig.Equal(created[object.GetName()], chosen(object)))
			}
			if err != nil {
				a, _ := yaml.Marshal(one.a)
				problems = append(problems, fmt.Errorf("-seed %d, %s: %w\nits first manifest:\n%s", *seed, object.GetName(), err, a))
			}
			return err == nil
		})
		if len(problems) > 0 {
			problems = append(problems, fmt.Errorf("%+v", rig.Get[v1alpha1.Bundle](s.On(testbed.Hub), specimens[0].name).Status.Conditions))
		}
		return errors.Join(problems...)
	})
}

// chosen returns an object without what the cluster allocates, and without nave's marks.
func chosen(object *unstructured.Unstructured) map[string]any {
	fields := object.DeepCopy().Object
	own := func(texts map[string]string) map[string]string {
		kept := map[string]string{}
		for key, text := range texts {
			if !strings.HasPrefix(key, "nave.dev/") && key != "deployment.kubernetes.io/revision" && key != "deprecated.daemonset.template.generation" {
				kept[key] = text
			}
		}
		return kept
	}
	fields["metadata"] = []map[string]string{own(object.GetLabels()), own(object.GetAnnotations())}
	delete(fields, "status")
	spec, _ := fields["spec"].(map[string]any)
	switch object.GetKind() {
	case "Service":
		for _, name := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
			spec[name] = spec[name] != nil
		}
		ports, _ := spec["ports"].([]any)
		for _, port := range ports {
			port := port.(map[string]any)
			port["nodePort"] = port["nodePort"] != nil
		}
	case "Job":
		delete(spec, "selector")
		unstructured.RemoveNestedField(spec, "template", "metadata", "labels", "controller-uid")
		unstructured.RemoveNestedField(spec, "template", "metadata", "labels", "batch.kubernetes.io/controller-uid")
	}
	return fields
}

// edit turns one choice of A on the cluster: a value, a list's key, a branch, an order, or a field that is taken away.
func edit(s rig.Scene, one specimen) bool {
	choices := slices.Clone(one.draw.Choices)
	rand.New(rand.NewPCG(*seed, uint64(len(one.draw.Seed)+len(choices)))).Shuffle(len(choices), reflect.Swapper(choices))
	for _, choice := range choices {
		turned := variety.Draw{Seed: one.draw.Seed, Turn: choice}
		edited := turned.Manifest(one.a.GetKind(), one.a.GetName(), group(s))
		edited.SetNamespace(s.Namespace)
		operations, adds := jsonPatch("", one.a.Object, edited.Object, one.drift == "")
		if len(operations) == 0 || adds || slices.ContainsFunc(operations, func(o operation) bool { return slices.Contains(notDrift, o.Path) }) {
			continue
		}
		patch, err := json.Marshal(operations)
		rig.Must(s.T, err)
		err = s.Client().Patch(s.T.Context(), one.a.DeepCopy(), client.RawPatch(types.JSONPatchType, patch), client.FieldOwner(one.editor))
		if !apierrors.IsInvalid(err) {
			rig.Must(s.T, err)
			s.T.Logf("%s: %s", one.a.GetName(), patch)
			return true
		}
	}
	return false
}

// notDrift has the paths whose edit is not simply undone: the first holds nave's marks, the second may come back as the default, and
// the third is an addition that several types of Service take.
var notDrift = []string{"/metadata/annotations", "/spec/updateStrategy", "/spec/externalTrafficPolicy"}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// jsonPatch returns the way from one value to another, and whether that adds something in the place of nothing.
func jsonPatch(at string, from, to any, undone bool) (operations []operation, adds bool) {
	fromMap, _ := from.(map[string]any)
	toMap, _ := to.(map[string]any)
	fromList, _ := from.([]any)
	toList, _ := to.([]any)
	descend := func(step string, from, to any) {
		more, added := jsonPatch(at+"/"+strings.ReplaceAll(step, "/", "~1"), from, to, undone)
		operations, adds = append(operations, more...), adds || added
	}
	switch {
	case reflect.DeepEqual(from, to):
	case to == nil:
		return []operation{{Op: "remove", Path: at}}, false
	case from == nil:
		return []operation{{Op: "add", Path: at, Value: to}}, false
	case fromMap != nil && toMap != nil:
		names := slices.Concat(slices.Collect(maps.Keys(fromMap)), slices.Collect(maps.Keys(toMap)))
		slices.Sort(names)
		gained := 0
		for _, name := range slices.Compact(names) {
			descend(name, fromMap[name], toMap[name])
			if fromMap[name] == nil && toMap[name] != nil {
				gained++
			} else if fromMap[name] != nil && toMap[name] == nil {
				gained--
			}
		}
		// What comes with another type goes when that is undone. A type that is taken away may come back as the default.
		switched := undone && fromMap["type"] != nil && toMap["type"] != nil && fromMap["type"] != toMap["type"]
		adds = adds || (gained > 0 && !switched) || (fromMap["type"] != nil && toMap["type"] == nil)
	case len(fromList) > 0 && len(fromList) == len(toList) && (len(fromList) == 1 || !reflect.DeepEqual(fromList[0], toList[len(toList)-1])):
		for i := range fromList {
			descend(fmt.Sprint(i), fromList[i], toList[i])
		}
	default:
		return []operation{{Op: "replace", Path: at, Value: to}}, len(toList) > len(fromList)
	}
	return operations, adds
}

// version is one version of a CRD.
func version(name, schema string, fields ...string) string {
	return flow.Component(name, append(fields, "served: true", "schema: {openAPIV3Schema: "+schema+"}")...)
}

func gadgetCRD(s rig.Scene, versions ...string) string {
	return flow.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gadgets."+group(s),
		"spec: "+flow.Map("group: "+group(s), "scope: Namespaced", "names: {kind: Gadget, plural: gadgets}", flow.List("versions", versions...)))
}

func gadgetRole(s rig.Scene) string {
	return strings.ReplaceAll(widgetRole(s, v1alpha1.LabelAggregateToTenant), "widgets", "gadgets")
}
