package decide

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/decide/rollout"
)

// An Assignment's record pins the inputs that its payload was rendered with: the overrides that the cluster's labels match, its
// variables and, for a chart, its capabilities. If other inputs would give another payload, the cluster is stale, and the rollout
// says when it gets that payload.

func (d *decision) refreshRequest() string {
	return d.Resource.Object().GetAnnotations()[v1alpha1.AnnotationRefresh]
}

// pins reports whether an Assignment runs a variant of a revision.
func (d *decision) pins(stored *Assignment, of *revision.Revision, variant assignment.Variant) bool {
	return stored.Runs() && stored.Spec.Revision == of.Name && stored.Record.Variant == variant && !stored.Record.Chart.Outdated(d.refreshRequest())
}

// repinnable returns the revision that a slot runs, if the rollout would ever send that again.
func (d *decision) repinnable(slot *slot) *revision.Revision {
	if !slot.stored.Runs() || (slot.stored.Spec.Revision != d.target.Name && slot.stored.Spec.Revision != d.status.GoodRevision) {
		return nil
	}
	return d.revisionNamed(slot.stored.Spec.Revision)
}

// judgeInputs finds the slots that are stale, and those that cannot be given the newest revision.
func (d *decision) judgeInputs() {
	for _, slot := range d.slots {
		if running := d.repinnable(slot); running != nil {
			if variant, known := d.variantFor(running, slot.cluster); known && !d.pins(slot.stored, running, variant) {
				digest := d.rendered(running, slot.cluster, variant, false).Digest
				slot.stale = digest != "" && digest != slot.stored.payloadDigest()
			}
		}
		if !slot.stored.Runs() || slot.stored.Spec.Revision != d.target.Name {
			if rendered := d.renderedFor(d.target, slot.cluster); rendered.OfCluster {
				slot.obstacle = rendered.Problem
			}
		}
	}
}

// pickContent gives a slot the rendering that the rollout has chosen for it, unless its order holds that already. This is why an
// upgrade of the hub changes nothing that runs. If there is no such rendering, the slot stays on the revision that it has.
func (d *decision) pickContent(slot *slot, target rollout.Target) {
	if slot.stored.Runs() {
		slot.revision, slot.variant, slot.chart = slot.stored.Spec.Revision, slot.stored.Record.Variant, slot.stored.Record.Chart
	}
	next := d.revisionNamed(target.Revision)
	if next == nil {
		return
	}
	variant, known := d.variantFor(next, slot.cluster)
	if !known {
		d.complainOf(slot.cluster, next.Unreadable)
		return
	}
	moves, partsLost := next.Name != slot.revision, slot.stored.Phase() != "" && slot.stored.partsLost()
	held := !moves && (d.pins(slot.stored, next, variant) || d.repinnable(slot) == nil || (slot.stale && !target.Refresh))
	switch {
	case held && !partsLost:
		return
	case held:
		variant = slot.variant
	case moves && target.Rollback:
		variant = withPinnedVariables(next, variant, d.revisionNamed(slot.revision), slot.variant)
	}
	rendered := d.rendered(next, slot.cluster, variant, moves || partsLost || slot.stale)
	switch {
	case rendered.OfCluster:
		slot.obstacle = rendered.Problem
	case rendered.Digest == "":
		d.complainOf(slot.cluster, rendered.Problem)
	default:
		slot.revision, slot.rollback, slot.variant, slot.chart, slot.stale = next.Name, target.Rollback, variant, rendered.Chart, false
		if moves || partsLost || rendered.Digest != slot.stored.payloadDigest() {
			slot.content = &rendered
		}
	}
}

// withPinnedVariables keeps a rollback, which no pause or limit holds, from releasing a change to a variable that is being held.
func withPinnedVariables(next *revision.Revision, variant assignment.Variant, running *revision.Revision, pinned assignment.Variant) assignment.Variant {
	inputs, _ := variant.Inputs()
	earlier, _ := pinned.Inputs()
	for _, name := range next.Demand.Variables {
		if value, had := earlier.Variables[name]; had {
			inputs.Variables[name] = value
		} else if running != nil && slices.Contains(running.Demand.Variables, name) {
			delete(inputs.Variables, name)
		}
	}
	return inputs.Variant()
}

// rejection returns why a new revision is not to go out at all, and the cluster that shows it. A fault of one cluster holds up
// no other, but a chart that fails and renders for none is taken for broken.
func (d *decision) rejection(draft *revision.Revision) (at *slot, problem *kinds.Problem) {
	renders := false
	for _, slot := range d.slots {
		rendered := d.renderedFor(draft, slot.cluster)
		switch {
		case rendered.Problem == nil:
			renders = true
		case !rendered.OfCluster:
			return slot, rendered.Problem
		case problem == nil && rendered.Broken():
			at, problem = slot, rendered.Problem
		}
	}
	if renders {
		return nil, nil
	}
	return at, problem
}
