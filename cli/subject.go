package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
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

// openSubject reads the KIND/NAME of a kinds.Resource, and connects to the hub.
func openSubject(ctx context.Context, env *environment, reference string) (s subject, err error) {
	if id, isSingle := parseSingle(reference); isSingle {
		// Without a kubeconfig the advice is still right, and lacks only its -n.
		id.Namespace, _ = env.namespace()
		return s, fmt.Errorf("a %s has no shares or revisions; `nave status %s` says how it stands, and why", id.Kind, names.Arguments(id))
	}
	s.env = env
	if s.kind, s.key.Name, err = kinds.Parse(reference); err != nil {
		return s, err
	}
	if s.kind.Namespaced {
		if s.key.Namespace, err = env.namespace(); err != nil {
			return s, err
		}
	}
	s.hub, err = env.hub(ctx)
	return s, err
}

// onSubject finishes a command whose one argument is KIND/NAME. The shell offers every kind unless cmd names fewer.
func onSubject(env *environment, cmd *cobra.Command, run func(context.Context, subject) error) *cobra.Command {
	cmd.Args = oneResource
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = firstArgument(live(env, references(placedKinds()...)))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := openSubject(cmd.Context(), env, args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), s)
	}
	return cmd
}

func (s subject) id() v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: s.kind.Name, Namespace: s.key.Namespace, Name: s.key.Name}
}

func (s subject) String() string {
	return overview.Reference(s.id())
}

// arguments names the subject in a command that a message suggests.
func (s subject) arguments() string {
	return names.Arguments(s.id())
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
		return nil, noSuchResource(s.id())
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

// track returns a collection of the resource alone, and the way to get the resource out of that once it is loaded.
func (s subject) track() (one *collection, current func() (*unstructured.Unstructured, error)) {
	one, seen := &collection{kind: s.kind.Name, namespace: s.key.Namespace, name: s.key.Name}, false
	return one, func() (*unstructured.Unstructured, error) {
		switch object := one.objects[s.key]; {
		case object != nil:
			seen = true
			return object, nil
		case seen:
			return nil, fmt.Errorf("%s was deleted", s)
		}
		return nil, noSuchResource(s.id())
	}
}

// follow shows each version of the resource to done until that returns true.
func (s subject) follow(ctx context.Context, done func(kinds.Resource) (bool, error)) error {
	one, current := s.track()
	watcher := observer{hub: s.hub, collections: []*collection{one}, warn: s.env.notef, eager: true}
	watcher.look = func() (bool, error) {
		object, err := current()
		if err != nil {
			return false, err
		}
		resource, err := s.decode(object)
		if err != nil {
			return false, err
		}
		return done(resource)
	}
	return watcher.run(ctx)
}

// awaitHub waits a short while for a condition that the hub brings about, and reports whether it came.
func (s subject) awaitHub(ctx context.Context, done func(kinds.Resource) (bool, error)) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	err := s.follow(ctx, done)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

// newestRevision returns the revision of the spec and its sources as they are now, once the hub has worked that out.
func (s subject) newestRevision(ctx context.Context) (string, error) {
	var revision string
	sources := sourceCheck{subject: s}
	seen, err := s.awaitHub(ctx, func(r kinds.Resource) (bool, error) {
		revision = r.Status().Revision
		change, err := sources.unseen(ctx, r)
		return change == "" && err == nil, err
	})
	switch {
	case err != nil:
		return "", err
	case !seen:
		return "", fmt.Errorf("the hub has not seen the latest change to %s; check that `nave hub` is running", s)
	case revision == "":
		return "", fmt.Errorf("%s has no valid revision yet; `nave rollout status %s` says why", s, s.arguments())
	}
	return revision, nil
}

// stillAt fails if a resource has moved on from the revision that a command has decided about.
func (s subject) stillAt(r kinds.Resource, revision string) error {
	if r.Status().Revision != revision || r.Status().ObservedGeneration != r.Object().GetGeneration() {
		return fmt.Errorf("%s has just changed; look at `nave rollout status %s`, and try again", s, s.arguments())
	}
	return nil
}
