package decide

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// formerClusters lists the clusters that have no share and still have something of the resource. Its note, for the condition
// Ready, leaves out removals that are simply under way.
func (d *decision) formerClusters() (former []v1alpha1.FormerCluster, note string) {
	sharing := map[string]bool{}
	for _, slot := range d.slots {
		sharing[slot.cluster.Name] = true
	}
	var running, retaining []string
	for _, name := range slices.Sorted(maps.Keys(d.Assignments)) {
		stored, cluster := d.Assignments[name], d.cluster(name)
		if sharing[name] || cluster == nil || cluster.Leaving {
			continue
		}
		switch phase := stored.Phase(); {
		case phase != v1alpha1.PhaseFinished:
			former = append(former, v1alpha1.FormerCluster{Name: name, Message: whyNotRemoved(cluster, stored)})
			if !cluster.Ready || stored.Record.Share.FailedOver || (!stored.Runs() && phase != "" && phase != v1alpha1.PhaseProgressing) {
				running = append(running, name)
			}
		case stored.Status.Retains:
			former = append(former, v1alpha1.FormerCluster{Name: name, Removed: true, Retained: stored.Status.Retained, Message: leftInPlace(stored.Status)})
			retaining = append(retaining, name)
		}
	}
	slices.SortStableFunc(former, func(a, b v1alpha1.FormerCluster) int { return int(count(a.Removed) - count(b.Removed)) })
	var notes []string
	if len(running) > 0 {
		notes = append(notes, "; an old copy may still run on "+text.List(running, 3))
	}
	if len(retaining) > 0 {
		notes = append(notes, "; objects were left in place on "+text.List(retaining, 3))
	}
	return former[:min(len(former), maxClusters)], strings.Join(notes, "")
}

func leftInPlace(report v1alpha1.AssignmentStatus) string {
	return "left in place, and no longer managed: " + cmp.Or(text.List(report.Retained, 3), "its PersistentVolumeClaims or CRDs")
}

func whyNotRemoved(cluster *placement.Cluster, stored *Assignment) string {
	switch phase := stored.Phase(); {
	case !cluster.Ready:
		return "the cluster is not Ready, so the old copy may still run; it is removed when the cluster returns"
	case stored.Runs() || phase == "" || phase == v1alpha1.PhaseProgressing:
		return "the old copy is being removed"
	}
	return "the old copy may still run: " + causeOf(stored)
}
