package decide

import (
	"maps"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/schedule"
)

// timer keeps the earliest time at which a decision would be different.
type timer struct {
	now, at time.Time
}

// reached reports whether a time has come, and otherwise asks for another pass then.
func (t *timer) reached(at time.Time) bool {
	return schedule.Reached(&t.at, at, t.now)
}

// deliver returns the write, if it takes one, that gives a Session's or a run's one cluster an order and its parts.
func deliver(id v1alpha1.ResourceID, cluster string, stored *Assignment, order v1alpha1.Order, record Record, parts []assignment.Part) []Change {
	change := write(id, cluster, stored, order, record, true)
	if change == nil && len(parts) == 0 {
		return nil
	} else if change == nil {
		change = &Change{Cluster: cluster, Spec: &stored.Spec}
	}
	change.Parts = parts
	return []Change{*change}
}

// End takes a Session's or a run's Assignments a step towards their end, by an order to remove or to release. It is done
// once no Ready cluster has one left.
func End(clusters []*placement.Cluster, assignments map[string]*Assignment, ending v1alpha1.Order) (changes []Change, done bool) {
	done = true
	for _, name := range slices.Sorted(maps.Keys(assignments)) {
		stored, cluster := assignments[name], clusterNamed(clusters, name)
		if cluster == nil {
			continue
		}
		if stored.Phase() == v1alpha1.PhaseFinished {
			changes = append(changes, Change{Cluster: name})
			continue
		}
		order := ending
		if !stored.Runs() {
			order = stored.Spec.Order
		}
		changes = append(changes, deliver(stored.Spec.Resource, name, stored, order, Record{}, nil)...)
		done = done && !cluster.Ready
	}
	return changes, done
}
