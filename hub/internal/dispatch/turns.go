package dispatch

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
)

const (
	workers = 32
	// workersOfTenant leaves workers to the others, however slow one tenant's writes are. It also keeps a burst in the hub's fair
	// queue. More tasks at once would only move it into the queues of the API servers, where the others have to wait behind it.
	workersOfTenant   = 4
	templatingTenants = 4
)

// turns has everything that one task may have to wait for while another has it. A task that waits occupies no worker, and a
// task whose writes are slow holds up only its own tenant.
type turns struct {
	// working is by tenant.
	working *pace.Turns[string, v1alpha1.ResourceID]
	// counting is by Workflow, pool or a namespace's FleetQuotas. From counting its free places until the Assignment is written,
	// no other resource may count them.
	counting *pace.Turns[v1alpha1.ResourceID, v1alpha1.ResourceID]
	// rendering lets one task at a time decode large content, which takes many times its size in memory. holding, which is by
	// tenant, also covers the time for which the encoded result is written.
	rendering *pace.Turns[struct{}, v1alpha1.ResourceID]
	holding   *pace.Turns[string, v1alpha1.ResourceID]
	// templating bounds the child processes that render charts. Since it comes with holding, a tenant has at most one of them.
	templating *pace.Turns[struct{}, v1alpha1.ResourceID]
}

// TenantOf says whose resource it is, for a fair share of the workers.
func TenantOf(id v1alpha1.ResourceID) string {
	return id.Namespace
}

func newTurns(wake func(v1alpha1.ResourceID)) turns {
	return turns{
		working:    pace.NewTurns[string](workersOfTenant, TenantOf, wake),
		counting:   pace.NewTurns[v1alpha1.ResourceID](1, TenantOf, wake),
		rendering:  pace.NewTurns[struct{}](1, TenantOf, wake),
		templating: pace.NewTurns[struct{}](templatingTenants, TenantOf, wake),
		holding:    pace.NewTurns[string](1, TenantOf, wake),
	}
}

// startCounting takes the turn at the places of a Workflow, a pool or a quota.
func (t turns) startCounting(id v1alpha1.ResourceID, kind, name string) error {
	if !t.counting.Take(v1alpha1.ResourceID{Kind: kind, Namespace: id.Namespace, Name: name}, id) {
		return pace.ErrNotItsTurn
	}
	return nil
}

// enterLarge is the gate for large content.
func (t turns) enterLarge(id v1alpha1.ResourceID) error {
	if !t.holding.Take(TenantOf(id), id) || !t.rendering.Take(struct{}{}, id) {
		return pace.ErrNotItsTurn
	}
	return nil
}

// enterTemplating is the gate for rendering charts. It gives up the turn at large content, which all tenants share.
func (t turns) enterTemplating(id v1alpha1.ResourceID) error {
	t.rendering.End(id)
	if !t.holding.Take(TenantOf(id), id) || !t.templating.Take(struct{}{}, id) {
		return pace.ErrNotItsTurn
	}
	return nil
}

// end gives up a task's turns. A task that waits to render keeps its tenant's turn at holding. Otherwise the tenant's next task
// would take that, and the two would each have one of the two turns that they both need.
func (t turns) end(id v1alpha1.ResourceID) {
	t.rendering.End(id)
	t.templating.End(id)
	if !t.rendering.Waits(struct{}{}, id) && !t.templating.Waits(struct{}{}, id) {
		t.holding.End(id)
	}
	t.counting.End(id)
	t.working.End(id)
}
