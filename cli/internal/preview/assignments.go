package preview

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/names"
)

// A hub may have 100,000 Assignments, and a question concerns few of them. So each is read when a decision first needs it.

// maxSelections is about as many selective lists as take the time of one whole list.
const maxSelections = 200

// selection picks Assignments by their mailbox, and by selectors. Its zero value picks all.
type selection struct {
	mailbox, fields, labels string
}

// reserving has all the Assignments that may have reserved room.
var reserving = []selection{{labels: assignment.LabelGrown}, {fields: "status.phase!=" + string(v1alpha1.PhaseReady)}}

func ofResource(id v1alpha1.ResourceID) selection {
	return selection{fields: "metadata.name=" + names.Assignment(id)}
}

func ofTenant(namespace string) selection {
	return selection{fields: "spec.resource.namespace=" + namespace}
}

func onCluster(name string) selection {
	return selection{mailbox: names.Mailbox(name)}
}

// read adds some Assignments to the fleet, unless it has them.
func (f *Fleet) read(ctx context.Context, wanted selection) error {
	if f.views != nil || f.selected[wanted] || f.selected[selection{}] {
		return nil
	}
	if len(f.selected) >= maxSelections {
		wanted = selection{}
	}
	var list v1alpha1.AssignmentList
	err := f.mailboxes.List(ctx, &list, &client.ListOptions{Namespace: wanted.mailbox, Raw: &metav1.ListOptions{FieldSelector: wanted.fields, LabelSelector: wanted.labels}})
	if apierrors.IsBadRequest(err) && wanted.fields != "" {
		// The hub's CRD has no selectable fields, as before an upgrade.
		return f.read(ctx, selection{})
	} else if err != nil {
		return fmt.Errorf("read the fleet: %w", err)
	}
	f.selected[wanted] = true
	for i := range list.Items {
		f.addAssignment(&list.Items[i])
	}
	return nil
}

// addAssignment keeps the state that was read first, on which a forecast may have built.
func (f *Fleet) addAssignment(stored *v1alpha1.Assignment) {
	id := stored.Spec.Resource
	cluster, inMailbox := names.ClusterOf(stored.Namespace)
	if !inMailbox || stored.Name != names.Assignment(id) || f.assignments[id][cluster] != nil {
		return
	}
	if f.assignments[id] == nil {
		f.assignments[id] = map[string]*decide.Assignment{}
	}
	f.assignments[id][cluster] = decide.Parse(stored)
	f.reserved.Set(cluster, id, f.assignments[id][cluster].Reservations())
}
