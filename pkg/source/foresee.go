package source

import (
	"bytes"
	"maps"
	"slices"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/manifest"
)

// A chart that looks its own objects up renders otherwise once a cluster has them, and nave renders more often than Helm is run. So
// the next rendering is tried in advance, and what it shows is provided for now.

// foresee adjusts a run and the objects that it has made.
func (r *run) foresee(objects []manifest.Object, render func(*run) ([]manifest.Object, error)) {
	answers, findsOwn := slices.Clone(r.Inputs.Answers), false
	for i, answer := range answers {
		if at := slices.IndexFunc(objects, func(object manifest.Object) bool { return finds(answer.Lookup, object) }); at >= 0 {
			answers[i].Found, findsOwn = objects[at].Line(), true
		}
	}
	if !findsOwn || len(r.output.Unanswered) > 0 {
		return
	}
	next := newRun(r.Job)
	next.Preview, next.Inputs = true, assignment.ChartInputs{Answers: answers, MadeUp: r.output.MadeUp}
	later, err := render(next)
	// Both renderings have to mark the same objects as confidential, since a Job that changes runs again.
	r.secrets = append(r.secrets, next.secrets...)
	if err != nil {
		return
	}
	lines, alike := map[assignment.Ref][]byte{}, true
	for _, object := range later {
		lines[assignment.RefOf(object.Unstructured)] = object.Line()
	}
	for _, object := range objects {
		if line, stays := lines[assignment.RefOf(object.Unstructured)]; stays {
			alike = alike && bytes.Equal(line, object.Line())
		} else {
			// The chart makes it only while it is absent. It would be pruned for being there.
			assignment.Path{"metadata", "annotations", catalog.AnnotationResourcePolicy}.Set(object.Unstructured, "keep")
		}
	}
	r.retire(next, alike)
}

func finds(lookup assignment.Lookup, object manifest.Object) bool {
	return lookup.APIVersion == object.GetAPIVersion() && lookup.Kind == object.GetKind() && lookup.Name == object.GetName() &&
		(lookup.Namespace == "" || object.GetNamespace() == "" || lookup.Namespace == object.GetNamespace())
}

// retire keeps the values that were made only because a lookup found too little from being given to another call later, such as
// that for a second account's password. Of equal calls, the next rendering still makes the first ones if it is alike with their
// values, and otherwise the last ones.
func (r *run) retire(next *run, alike bool) {
	made := maps.Clone(r.output.MadeUp)
	move := func(to, from string) {
		if value := made[from]; value != nil {
			r.output.MadeUp[to] = value
		}
	}
	for call, keys := range r.keys {
		left := len(next.keys[call])
		if left >= len(keys) {
			continue
		}
		for _, key := range keys {
			delete(r.output.MadeUp, key.always)
			move(key.whileAsFound, key.always)
		}
		still := keys[len(keys)-left:]
		if alike {
			still = keys[:left]
		}
		for i, key := range still {
			move(keys[i].always, key.always)
		}
	}
}
