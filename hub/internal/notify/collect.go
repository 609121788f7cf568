package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
)

// collect adds the new Events that a Notifier asks for to the backlog. With an invalid selector it leaves them all for later.
func (s *sender) collect(ctx context.Context, notifier *v1alpha1.Notifier, events []*corev1.Event) (*problem, error) {
	if s.status.Bookmark == nil {
		s.status.Bookmark = new(firstBookmark(notifier, events))
	}
	selector, invalid := selectorOf(notifier.Spec)
	if invalid != nil {
		return invalid, nil
	}
	fresh, next := unread(events, *s.status.Bookmark)
	if reasons := notifier.Spec.Events; len(reasons) > 0 {
		fresh = slices.DeleteFunc(fresh, func(event v1alpha1.Notification) bool { return !slices.Contains(reasons, event.Reason) })
	}
	fresh, err := s.selected(ctx, fresh, selector)
	if err != nil {
		return nil, err
	}
	enqueue(s.status, fresh, s.clock.Now())
	s.status.Bookmark = &next
	return nil, nil
}

func selectorOf(spec v1alpha1.NotifierSpec) (labels.Selector, *problem) {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.Selector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, &problem{v1alpha1.ReasonInvalidSelector, "spec.selector: " + err.Error()}
	}
	return selector, nil
}

// selected keeps the events whose resources match a selector. A resource that is gone counts as one without labels.
func (s *sender) selected(ctx context.Context, events []v1alpha1.Notification, selector labels.Selector) ([]v1alpha1.Notification, error) {
	if selector.Empty() {
		return events, nil
	}
	matches := map[v1alpha1.ResourceID]bool{}
	for _, event := range events {
		id := event.Resource
		if _, known := matches[id]; known {
			continue
		}
		resource := kube.Metadata(v1alpha1.GroupVersion.WithKind(id.Kind))
		if err := s.live.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, resource); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read the labels of %s: %w", id, err)
		}
		matches[id] = selector.Matches(labels.Set(resource.Labels))
	}
	return slices.DeleteFunc(events, func(event v1alpha1.Notification) bool { return !matches[event.Resource] }), nil
}
