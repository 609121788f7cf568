package resource

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// whoAmI returns the name by which the hub knows the user.
func whoAmI(ctx context.Context, hub *hubclient.Hub) (string, error) {
	review := &authenticationv1.SelfSubjectReview{}
	if err := hub.Create(ctx, review); err != nil {
		return "", fmt.Errorf("ask the hub who you are: %w", err)
	}
	return review.Status.UserInfo.Username, nil
}

// awaitingApprover names the clusters that wait for an Approval of a revision.
func awaitingApprover(status *v1alpha1.FleetStatus, revision string) (clusters []string) {
	for _, held := range status.Holds {
		if held.Reason == v1alpha1.HoldAwaitingApproval && held.Revision == revision {
			clusters = append(clusters, held.Clusters...)
		}
	}
	return clusters
}

// approveClusters lets a revision into clusters that have requireApproval, and waits until the hub has taken that in.
func (h Handle) approveClusters(ctx context.Context, r kinds.Resource, revision string, clusters []string) (Outcome, error) {
	status := r.Status()
	if revision == status.Revision {
		if err := checkUnderWay(r); err != nil {
			return Outcome{}, fmt.Errorf("cannot approve %s: %w", h, err)
		}
	}
	given, err := h.createApproval(ctx, r.Object(), v1alpha1.ApprovalSpec{Revision: revision, Round: status.ApprovalRound, Clusters: clusters})
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Lines: []string{fmt.Sprintf("Revision %s of %s is approved for %s, by %s.", revision, h, text.List(given.Clusters, 10), given.By)}}
	recorded := -1
	seen, err := h.awaitHub(ctx, func(now kinds.Resource) (bool, error) {
		status = now.Status()
		recorded = slices.IndexFunc(status.Approvals, func(record v1alpha1.ApprovalRecord) bool {
			return record.Revision == revision && record.By == given.By && slices.Equal(record.Clusters, given.Clusters)
		})
		return status.ApprovalRound != given.Round || recorded >= 0, nil
	})
	switch {
	case err != nil:
		return outcome, err
	case !seen:
		outcome.Advice = []string{"The hub has not seen the approval yet; `nave doctor` checks that the hub is running."}
	case status.Revision != r.Status().Revision:
		return Outcome{}, fmt.Errorf("%s has just changed, so the approval has expired; look at `nave rollout status %s`, and try again", h, h.Arguments())
	case recorded >= 0 && len(status.Approvals[recorded].Unknown) > 0:
		// An approver may have no right to read the clusters, so only the hub can tell.
		return Outcome{}, fmt.Errorf("no cluster named %s admits %s, so the approval counts only for the others that you named, if any; check the spelling, and approve again",
			text.List(status.Approvals[recorded].Unknown, 3), h)
	}
	return outcome, nil
}

// ApproveRun lets a queued WorkflowRun into clusters that have requireApproval: those given, or else all that it waits for.
func (h Handle) ApproveRun(ctx context.Context, clusters []string) (Outcome, error) {
	run := &v1alpha1.WorkflowRun{}
	if err := h.Hub.Read(ctx, h.ID, run); err != nil {
		return Outcome{}, err
	}
	if len(clusters) == 0 {
		clusters = run.Status.AwaitsApprovalFor
	}
	switch {
	case run.Status.Phase.Ended():
		return Outcome{}, fmt.Errorf("%s has ended", h)
	case len(run.Status.Frozen) == 0:
		return Outcome{}, fmt.Errorf("%s has no copy of its Workflow yet, so its steps could still change; try again once it is Queued", h)
	case len(clusters) == 0 && run.Status.Cluster != "":
		return Outcome{Lines: []string{fmt.Sprintf("%s runs on %s already. To approve it for a failover, pass --clusters.", h, run.Status.Cluster)}}, nil
	case len(clusters) == 0:
		return Outcome{}, fmt.Errorf("%s waits for no approval; `nave status %s` says what it waits for", h, h.Arguments())
	case run.Status.Cluster == "" && len(run.Status.AwaitsApprovalFor) > 0 && !slices.ContainsFunc(clusters, func(name string) bool { return slices.Contains(run.Status.AwaitsApprovalFor, name) }):
		return Outcome{}, fmt.Errorf("%s waits for %s, and not for %s; nothing was approved", h, text.List(run.Status.AwaitsApprovalFor, 5), text.List(clusters, 5))
	}
	given, err := h.createApproval(ctx, run, v1alpha1.ApprovalSpec{Clusters: clusters})
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Lines: []string{fmt.Sprintf("%s is approved for %s, by %s.", h, text.List(given.Clusters, 10), given.By)}}, nil
}

// createApproval completes a spec that says what is approved, and stores it. It goes when its resource does.
func (h Handle) createApproval(ctx context.Context, resource metav1.Object, spec v1alpha1.ApprovalSpec) (_ v1alpha1.ApprovalSpec, err error) {
	for _, name := range spec.Clusters {
		if err := h.Hub.CheckCluster(ctx, name); err != nil {
			return spec, err
		}
	}
	if spec.By, err = whoAmI(ctx, h.Hub); err != nil {
		return spec, err
	}
	spec.Kind, spec.Name, spec.UID = h.ID.Kind, h.ID.Name, resource.GetUID()
	spec.Clusters = slices.Compact(slices.Sorted(slices.Values(spec.Clusters)))
	err = h.Hub.Create(ctx, &v1alpha1.Approval{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: cmp.Or(h.ID.Namespace, names.SystemNamespace), GenerateName: text.Stem(h.ID.Name, 50) + "-",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: spec.Kind, Name: spec.Name, UID: spec.UID}},
	}})
	if apierrors.IsForbidden(err) {
		return spec, fmt.Errorf("only a holder of the role nave-approver can approve %s for %s: %w", h, text.List(spec.Clusters, 3), err)
	} else if err != nil {
		return spec, fmt.Errorf("approve %s: %w", h, err)
	}
	return spec, nil
}
