package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

const (
	hookAnnotation   = "helm.sh/hook"
	weightAnnotation = "helm.sh/hook-weight"
)

// phase is when a hook runs. A bundle does not tell an install from an upgrade, so a hook with several events gets the
// greatest of their phases.
type phase int

const (
	phaseNever phase = iota

	// phaseWith applies a hook together with the other objects. A pre-upgrade hook expects them to exist, so if it came
	// first it would never finish on a new cluster. If it came last, they might wait for it.
	phaseWith
	phaseAfter
	phaseBefore
)

var phases = map[string]phase{
	"pre-install": phaseBefore, "pre-upgrade": phaseWith, "crd-install": phaseWith,
	"post-install": phaseAfter, "post-upgrade": phaseAfter,
	"pre-delete": phaseNever, "post-delete": phaseNever, "pre-rollback": phaseNever, "post-rollback": phaseNever,
	"test": phaseNever, "test-success": phaseNever, "test-failure": phaseNever,
}

type hook struct {
	Object
	events string
	phase  phase
	weight int
}

// TranslateHooks turns Helm's hooks into waves, and leaves out those of events that a bundle does not have. With postHooksWait,
// post-install and post-upgrade hooks wait until all else is healthy.
func TranslateHooks(objects []Object, postHooksWait bool, notes *Notes) ([]Object, error) {
	var (
		kept     []Object
		hooks    []hook
		problems Problems
	)
	for _, object := range objects {
		if annotation(object, hookAnnotation) == "" {
			kept = append(kept, object)
			continue
		}
		switch h, err := parseHook(object); {
		case err != nil:
			problems.Add(object.Errorf("%w", err))
		case h.phase == phaseNever:
			notes.Add(object, "left out: a bundle never runs a Helm %s hook", h.events)
		default:
			kept, hooks = append(kept, object), append(hooks, h)
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	for i, wave := range wavesOf(hooks, postHooksWait) {
		hooks[i].setWave(wave, notes)
	}
	return kept, nil
}

func parseHook(object Object) (hook, error) {
	h := hook{Object: object}
	events := strings.FieldsFunc(strings.ToLower(annotation(object, hookAnnotation)), func(r rune) bool {
		return r == ',' || unicode.IsSpace(r)
	})
	for _, event := range events {
		when, known := phases[event]
		if !known {
			return h, fmt.Errorf("%.40q is no Helm hook", event)
		}
		h.phase = max(h.phase, when)
	}
	h.events = strings.Join(events, ",")
	if weight := annotation(object, weightAnnotation); weight != "" {
		var err error
		if h.weight, err = strconv.Atoi(weight); err != nil {
			return h, fmt.Errorf("%s has to be an integer, not %.40q", weightAnnotation, weight)
		}
	}
	return h, nil
}

// wavesOf returns the wave of each hook. Weights become ranks, so that any weight stays on its side of wave 0.
func wavesOf(hooks []hook, postHooksWait bool) []int {
	weights := map[phase][]int{}
	for _, h := range hooks {
		weights[h.phase] = append(weights[h.phase], h.weight)
	}
	for when, all := range weights {
		slices.Sort(all)
		weights[when] = slices.Compact(all)
	}
	waves := make([]int, len(hooks))
	firstUse := map[pvcKey]int{}
	for i, h := range hooks {
		switch rank, _ := slices.BinarySearch(weights[h.phase], h.weight); {
		case h.phase == phaseBefore:
			waves[i] = rank - len(weights[h.phase])
		case h.phase == phaseAfter && postHooksWait:
			waves[i] = rank + 1
		}
		for _, pvc := range mountedPVCs(h.Object) {
			if first, used := firstUse[pvc]; !used || waves[i] < first {
				firstUse[pvc] = waves[i]
			}
		}
	}
	// A PersistentVolumeClaim can stay Pending until a pod mounts it. In an earlier wave than that pod, it would block the rollout.
	for i, h := range hooks {
		if h.GetKind() == "PersistentVolumeClaim" {
			waves[i] = firstUse[pvcKey{h.GetNamespace(), h.GetName()}]
		}
	}
	return waves
}

type pvcKey struct{ namespace, name string }

func mountedPVCs(object Object) []pvcKey {
	var pvcs []pvcKey
	for _, path := range [][]string{{"spec", "volumes"}, {"spec", "template", "spec", "volumes"}} {
		volumes, _, _ := unstructured.NestedSlice(object.Object, path...)
		for _, volume := range volumes {
			fields, _ := volume.(map[string]any)
			if name, found, _ := unstructured.NestedString(fields, "persistentVolumeClaim", "claimName"); found {
				pvcs = append(pvcs, pvcKey{object.GetNamespace(), name})
			}
		}
	}
	return pvcs
}

func (h hook) setWave(wave int, notes *Notes) {
	annotations := annotationsOf(h.Object)
	for _, key := range []string{hookAnnotation, weightAnnotation, "helm.sh/hook-delete-policy", "helm.sh/hook-output-log-policy"} {
		delete(annotations, key)
	}
	switch ref := assignment.RefOf(h.Unstructured); {
	case annotations[v1alpha1.AnnotationWave] != nil:
		notes.Add(h.Object, "the Helm %s hook keeps its own %s", h.events, v1alpha1.AnnotationWave)
	case ref.IsNamespace() || ref.Kind == "CustomResourceDefinition":
		notes.Add(h.Object, "the Helm %s hook goes before every wave", h.events)
	case wave == 0:
		notes.Add(h.Object, "the Helm %s hook is applied together with the other objects, the first time too", h.events)
	default:
		annotations[v1alpha1.AnnotationWave] = strconv.Itoa(wave)
		notes.Add(h.Object, "the Helm %s hook became wave %d", h.events, wave)
	}
	if len(annotations) == 0 {
		unstructured.RemoveNestedField(h.Object.Object, "metadata", "annotations")
	}
}

// annotationsOf returns the object's own map. GetAnnotations returns none at all if one value is not text.
func annotationsOf(object Object) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations")
	annotations, _ := value.(map[string]any)
	return annotations
}

// annotation also takes a number, as charts often leave a weight unquoted.
func annotation(object Object, key string) string {
	value := annotationsOf(object)[key]
	if value == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(value))
}
