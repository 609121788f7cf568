package decide

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"nave.dev/nave/api/v1alpha1"
)

// RunEntry is what a Workflow needs to know of one of its runs.
type RunEntry struct {
	Name    string
	Created time.Time
	// Ticket is the resource version that the run was made with, which orders those of one second.
	Ticket  string
	Trigger string
	Phase   v1alpha1.RunPhase
	// Started says that it has a cluster, whether or not its status says so yet.
	Started bool
	// Aside says that a queued run is suspended, stalled or being deleted, and so holds up no other.
	Aside    bool
	Stalled  bool
	Going    bool
	Finished time.Time
}

func arrival(a, b RunEntry) int {
	// Tickets that cannot be compared leave it to the names.
	byTicket, _ := resourceversion.CompareResourceVersion(a.Ticket, b.Ticket)
	return cmp.Or(a.Created.Compare(b.Created), byTicket, cmp.Compare(a.Name, b.Name))
}

// Due names the queued runs that may start now: the first, for as many places as are free.
func Due(runs []RunEntry, limit *int32) (names []string) {
	free := len(runs)
	if limit != nil {
		free = int(*limit)
	}
	for _, run := range runs {
		if run.Started && !run.Phase.Ended() {
			free--
		}
	}
	for _, run := range slices.SortedFunc(slices.Values(runs), arrival) {
		if !run.Started && !run.Phase.Ended() && !run.Aside && len(names) < free {
			names = append(names, run.Name)
		}
	}
	return names
}
