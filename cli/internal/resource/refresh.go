package resource

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide/kinds"
)

// refreshTimeout is longer than the hub lets a fetch take.
const refreshTimeout = 4 * time.Minute

// Refresh has the hub check a bundle's source now, and waits for the result.
func (h Handle) Refresh(ctx context.Context) (Outcome, error) {
	var before string
	err := h.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		if spec := kinds.BundleSpec(r); spec == nil || spec.Source == nil {
			return fmt.Errorf("%s has no spec.source to refresh; the hub sees a change to any other content at once", h)
		}
		before, annotations[v1alpha1.AnnotationRefresh] = r.Status().Revision, nonce()
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	var after kinds.Resource
	err = hubclient.FollowObject(ctx, h.Hub, h.ID, h.decode, func(r kinds.Resource) (bool, error) {
		after = r
		return unseenChange(r) == "", nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the request is saved, but the hub has not answered it within %s; `nave doctor` checks that the hub is running", refreshTimeout)
	}
	if err != nil {
		return Outcome{}, err
	}
	return h.refreshed(after, before)
}

func (h Handle) refreshed(r kinds.Resource, before string) (Outcome, error) {
	source, revision := ptr.Deref(kinds.BundleStatus(r).Source, v1alpha1.SourceStatus{}), r.Status().Revision
	stalled := meta.FindStatusCondition(r.Status().Conditions, v1alpha1.ConditionStalled)
	switch {
	case source.Failure != nil:
		return Outcome{}, fmt.Errorf("the source of %s cannot be fetched: %s", h, source.Failure.Message)
	case revision != before:
		return Outcome{Lines: []string{fmt.Sprintf("The source of %s is at %s, and the newest revision is now %s.", h, source.Version, revision)}}, nil
	case stalled != nil && stalled.Status == metav1.ConditionTrue:
		return Outcome{}, fmt.Errorf("%s has no new revision, and is stalled (%s): %s", h, stalled.Reason, stalled.Message)
	}
	return Outcome{Lines: []string{fmt.Sprintf("The source of %s is at %s, which is still revision %s.", h, source.Version, revision)}}, nil
}

// unseenSource names what the hub is yet to do about a bundle's source.
func unseenSource(r kinds.Resource) string {
	status := kinds.BundleStatus(r)
	if status == nil || status.Source == nil {
		return ""
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason == v1alpha1.ReasonFetching {
		return "what the source holds"
	}
	if r.Object().GetAnnotations()[v1alpha1.AnnotationRefresh] != status.Source.Refreshed {
		return "the refresh"
	}
	return ""
}
