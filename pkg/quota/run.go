package quota

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/pkg/assignment"
)

// OfRun counts a run's steps as if all ran together that may, and its objects.
func OfRun(steps []assignment.Step, objects []*unstructured.Unstructured) Footprint {
	f := ofObjects(objects, nil, nil)
	last := slices.DeleteFunc(slices.Clone(steps), func(step assignment.Step) bool { return !step.Finally })
	first := slices.DeleteFunc(slices.Clone(steps), func(step assignment.Step) bool { return step.Finally })
	f.steps = atOnce(first).Max(atOnce(last))
	return f
}

// atOnce bounds what some steps ask for at one time. It sorts them into lanes in which each step waits for the one before, and adds
// up the largest of each lane.
func atOnce(steps []assignment.Step) Amounts {
	type lane struct {
		last    string
		largest Amounts
	}
	var lanes []*lane
	earlier := awaitedBy(steps)
	for _, step := range slices.SortedStableFunc(slices.Values(steps), func(a, b assignment.Step) int { return len(earlier[a.Name]) - len(earlier[b.Name]) }) {
		if step.Template == nil {
			continue
		}
		i := slices.IndexFunc(lanes, func(l *lane) bool { return earlier[step.Name].Has(l.last) })
		if i < 0 {
			i, lanes = len(lanes), append(lanes, &lane{})
		}
		lanes[i].last, lanes[i].largest = step.Name, lanes[i].largest.Max(ofPod(&step.Template.Spec))
	}
	sum := Amounts{}
	for _, l := range lanes {
		sum.add(l.largest, 1)
	}
	return sum
}

// awaitedBy returns, for each step, all the steps that end before it starts.
func awaitedBy(steps []assignment.Step) map[string]sets.Set[string] {
	direct, all := map[string][]string{}, map[string]sets.Set[string]{}
	for _, step := range steps {
		direct[step.Name] = step.DependsOn
	}
	var visit func(name string) sets.Set[string]
	visit = func(name string) sets.Set[string] {
		if all[name] == nil {
			all[name] = sets.New(direct[name]...)
			for _, before := range direct[name] {
				maps.Copy(all[name], visit(before))
			}
		}
		return all[name]
	}
	for _, step := range steps {
		visit(step.Name)
	}
	return all
}
