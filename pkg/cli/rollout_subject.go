package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/kube"
	"nave.dev/nave/pkg/kinds"
)

// hubPatience is how long a command waits for the hub to notice a change.
const hubPatience = 15 * time.Second

// busyBackoff retries a conditional write to a resource whose status the hub may be writing many times a second.
var busyBackoff = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.25, Jitter: 1}

// subject is the resource that a command acts on.
type subject struct {
	env  *environment
	hub  client.WithWatch
	kind kinds.Kind
	key  client.ObjectKey
}

func (s subject) String() string {
	return strings.ToLower(s.kind.Name) + "/" + s.key.Name
}

func (s subject) missing() error {
	if s.key.Namespace == "" {
		return fmt.Errorf("there is no %s", s)
	}
	return fmt.Errorf("there is no %s in the namespace %s", s, s.key.Namespace)
}

func (s subject) blank() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(s.kind.GroupVersionKind())
	object.SetNamespace(s.key.Namespace)
	object.SetName(s.key.Name)
	return object
}

func (s subject) fetch(ctx context.Context) (*unstructured.Unstructured, error) {
	object := s.blank()
	if err := s.hub.Get(ctx, s.key, object); apierrors.IsNotFound(err) {
		return nil, s.missing()
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", s, err)
	}
	return object, nil
}

func (s subject) get(ctx context.Context) (kinds.Resource, error) {
	object, err := s.fetch(ctx)
	if err != nil {
		return nil, err
	}
	return s.decode(object)
}

// decode accepts a spec that cannot be read: the status then says so, and an undo may be just what is needed.
func (s subject) decode(object *unstructured.Unstructured) (kinds.Resource, error) {
	resource, err := s.kind.Decode(object)
	if resource == nil {
		return nil, err
	}
	if object.GetDeletionTimestamp() != nil {
		return nil, fmt.Errorf("%s is being deleted", s)
	}
	return resource, nil
}

// annotate changes the annotations on condition that the resource is still as edit saw it.
func (s subject) annotate(ctx context.Context, edit func(r kinds.Resource, annotations map[string]string) error) error {
	return kube.RetryOnConflict(busyBackoff, func() error {
		resource, err := s.get(ctx)
		if err != nil {
			return err
		}
		annotations := map[string]string{}
		maps.Copy(annotations, resource.Object().GetAnnotations())
		if err := edit(resource, annotations); err != nil {
			return err
		}
		if maps.Equal(annotations, resource.Object().GetAnnotations()) {
			return nil
		}
		before := s.blank()
		before.SetResourceVersion(resource.Object().GetResourceVersion())
		before.SetAnnotations(resource.Object().GetAnnotations())
		after := before.DeepCopy()
		after.SetAnnotations(annotations)
		if err := s.hub.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("annotate %s: %w", s, err)
		}
		return nil
	})
}

// follow shows each version of the resource to done until that returns true. It outlasts a restart of the API server.
func (s subject) follow(ctx context.Context, done func(kinds.Resource) bool) error {
	lost := false
	for {
		finished, err := s.watchOnce(ctx, done)
		switch {
		case finished:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && !passingFault(err, lost):
			return err
		case err != nil && !lost:
			s.env.notef("Lost the hub, and trying again: %s", kube.Explain(err))
		}
		lost = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// passingFault reports whether a request may succeed if it is repeated. An API server that is starting refuses
// callers, and knows no custom resources, until it has filled its caches.
func passingFault(err error, restarting bool) bool {
	return kube.Unreachable(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err) ||
		restarting && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err))
}

func (s subject) watchOnce(ctx context.Context, done func(kinds.Resource) bool) (finished bool, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(s.kind.GroupVersionKind().GroupVersion().WithKind(s.kind.Name + "List"))
	only := []client.ListOption{client.InNamespace(s.key.Namespace), client.MatchingFields{"metadata.name": s.key.Name}}
	if err := s.hub.List(ctx, list, only...); err != nil {
		return false, fmt.Errorf("read %s: %w", s, err)
	}
	if len(list.Items) == 0 {
		return false, s.missing()
	}
	see := func(object *unstructured.Unstructured) (bool, error) {
		resource, err := s.decode(object)
		return err == nil && done(resource), err
	}
	if finished, err := see(&list.Items[0]); finished || err != nil {
		return finished, err
	}
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
	changes, err := s.hub.Watch(ctx, list, append(only, from)...)
	if err != nil {
		return false, fmt.Errorf("watch %s: %w", s, err)
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		object, is := change.Object.(*unstructured.Unstructured)
		switch {
		case !is || change.Type == watch.Error:
			return false, nil
		case change.Type == watch.Deleted:
			return false, fmt.Errorf("%s was deleted", s)
		}
		if finished, err := see(object); finished || err != nil {
			return finished, err
		}
	}
	return false, nil
}

// awaitHub waits a short while for a condition that the hub brings about, and reports whether it came.
func (s subject) awaitHub(ctx context.Context, done func(kinds.Resource) bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	err := s.follow(ctx, done)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

// newestRevision returns the revision of the spec as it is now, once the hub has worked that out.
func (s subject) newestRevision(ctx context.Context) (string, error) {
	var revision string
	seen, err := s.awaitHub(ctx, func(r kinds.Resource) bool {
		revision = r.Status().Revision
		return unseenChange(r) == ""
	})
	switch {
	case err != nil:
		return "", err
	case !seen:
		return "", fmt.Errorf("the hub has not seen the latest change to %s; check that `nave hub` is running", s)
	case revision == "":
		return "", fmt.Errorf("%s has no valid revision yet; `nave rollout status %[1]s` says why", s)
	}
	return revision, nil
}

// stillAt fails if a resource has moved on from the revision that a command has decided about.
func (s subject) stillAt(r kinds.Resource, revision string) error {
	if r.Status().Revision != revision || r.Status().ObservedGeneration != r.Object().GetGeneration() {
		return fmt.Errorf("%s has just changed; look at `nave rollout status %[1]s`, and try again", s)
	}
	return nil
}
