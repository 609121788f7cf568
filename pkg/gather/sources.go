package gather

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
)

const reasonSourceNotAllowed = "SourceNotAllowed"

const (
	// maxSourceBytes leaves room for the largest bundle in Secrets, whose data is in base64.
	maxSourceBytes = manifest.MaxBytes * 3 / 2
	// maxReadBytes bounds all that is read for one resource, since selections may overlap, or pick objects that stay on the hub.
	maxReadBytes = 4 * maxSourceBytes
	// objectBytes is the least that an object counts for against maxReadBytes.
	objectBytes = 4 << 10
	// pageSize bounds what one request can bring before anything has counted it, since an object may have over 1 MiB.
	pageSize = 10
)

// Find returns snapshots of the objects that the sources pick. None of the sources may be generated.
func (l *Loader) Find(ctx context.Context, sources []kinds.Source) ([]*unstructured.Unstructured, error) {
	found, err := l.findAll(ctx, sources, nil)
	return sorted(found.snapshots), err
}

// findings is what the hub has of some sources.
type findings struct {
	snapshots map[assignment.Ref]*unstructured.Unstructured
	// withheld has the hash of the whole of each object that stays on the hub, wholly or in part.
	withheld map[assignment.Ref][sha256.Size]byte
	// bytes is the size of the snapshots, and readBytes that of all that was read.
	bytes, readBytes int
	versions         versions
}

// findAll calls generate for each source that the hub makes itself.
func (l *Loader) findAll(ctx context.Context, sources []kinds.Source, generate func(kinds.Source) (*unstructured.Unstructured, error)) (findings, error) {
	found := findings{snapshots: map[assignment.Ref]*unstructured.Unstructured{}, withheld: map[assignment.Ref][sha256.Size]byte{}, versions: versions{}}
	if len(sources) > manifest.MaxObjects {
		return findings{}, tooManySources()
	}
	for _, source := range sources {
		found.versions.expect(source)
		add := func(object *unstructured.Unstructured) error {
			if err := found.add(source, object); err != nil || found.bytes <= manifest.SmallBytes {
				return err
			}
			return l.enterLarge()
		}
		err := l.checkSelectable(ctx, source)
		if err == nil && l.Watch != nil {
			err = l.Watch(source)
		}
		switch {
		case err != nil:
		case source.Generate == nil:
			err = l.read(ctx, source, add)
		default:
			var secret *unstructured.Unstructured
			if secret, err = generate(source); err == nil {
				err = add(secret)
			}
		}
		if err != nil {
			return findings{}, err
		}
	}
	return found, nil
}

func (f *findings) add(source kinds.Source, object *unstructured.Unstructured) error {
	f.versions.add(source, object)
	ref := assignment.RefOf(object)
	picked := f.snapshots[ref] == nil && !feedsBack(source, object)
	wanted := picked && travels(source, object)
	encoded, err := snapshotOf(object, source).MarshalJSON()
	f.readBytes += max(len(encoded), objectBytes)
	dropped := manifest.DropClustersOwn(object)
	if picked && (dropped || !wanted) {
		f.withheld[ref] = sha256.Sum256(encoded)
	}
	if wanted {
		f.snapshots[ref] = object
		f.bytes += len(encoded)
	}
	if f.bytes > maxSourceBytes || f.readBytes > maxReadBytes || len(f.snapshots) > manifest.MaxObjects {
		return tooManySources()
	}
	return err
}

// feedsBack reports whether a selector must skip an object because nave made it: it is a bundle's own part, or nave applied it to
// a hub that is also a spoke.
func feedsBack(source kinds.Source, object *unstructured.Unstructured) bool {
	labels := object.GetLabels()
	return source.Selector != nil &&
		(labels[v1alpha1.LabelPartOf] != "" || (labels[v1alpha1.LabelOwner] != "" && object.GetAnnotations()[v1alpha1.AnnotationAdopted] == ""))
}

func tooManySources() error {
	return &kinds.Problem{Reason: kinds.ReasonInvalidManifest, Message: fmt.Sprintf(
		"the hub objects that this names are over the limit of %d MiB and %d objects", manifest.MaxBytes>>20, manifest.MaxObjects)}
}

// read calls each with the objects that a source picks. It is no error if there are none.
func (l *Loader) read(ctx context.Context, source kinds.Source, each func(*unstructured.Unstructured) error) error {
	if source.Selector != nil {
		return l.readSelected(ctx, source, each)
	}
	if !validName(source.Name) {
		return nil
	}
	object := kube.Untyped(source.Kind)
	switch err := l.Hub.Get(ctx, client.ObjectKey{Namespace: source.Namespace, Name: source.Name}, object); {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("read %s %s: %w", source.Kind.Kind, source.Name, err)
	}
	return each(object)
}

func (l *Loader) readSelected(ctx context.Context, source kinds.Source, each func(*unstructured.Unstructured) error) error {
	for next := ""; ; {
		page := kube.UntypedList(source.Kind)
		err := l.Hub.List(ctx, page, client.InNamespace(source.Namespace),
			client.MatchingLabelsSelector{Selector: source.Selector}, client.Limit(pageSize), client.Continue(next))
		if apierrors.IsNotFound(err) {
			return notServed(source)
		}
		if err != nil {
			return fmt.Errorf("list %s: %w", source.Kind.Kind, err)
		}
		for i := range page.Items {
			if err := each(&page.Items[i]); err != nil {
				return err
			}
		}
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// validName is false for a name that the client refuses to ask for, and that no object can have.
func validName(name string) bool {
	return name != "." && name != ".." && !slices.ContainsFunc([]rune(name), func(r rune) bool { return r == '/' || r == '%' })
}

func snapshotOf(object *unstructured.Unstructured, source kinds.Source) *unstructured.Unstructured {
	manifest.Clean(object)
	if source.DataOnly {
		delete(object.Object, "metadata")
		delete(object.Object, "immutable")
		object.SetNamespace(source.Namespace)
		object.SetName(source.Name)
	}
	return object
}

// checkSelectable refuses a kind that the hub's admin has not allowed. The ClusterRoles that let the hub read a kind also serve as
// the list of allowed kinds, so that the admin has one thing to set.
func (l *Loader) checkSelectable(ctx context.Context, source kinds.Source) error {
	mapping, err := l.Hub.RESTMapper().RESTMapping(source.Kind.GroupKind(), source.Kind.Version)
	if meta.IsNoMatchError(err) {
		return notServed(source)
	}
	if err != nil {
		return fmt.Errorf("look up %s: %w", source.Kind, err)
	}
	if namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace; namespaced != (source.Namespace != "") {
		advice := "is cluster-scoped: select it in a ClusterBundle, with no namespace"
		if namespaced {
			advice = "is namespaced: give its entry in select a namespace"
		}
		return &kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: source.Kind.Kind + " " + advice}
	}
	resource := mapping.Resource.GroupResource()
	if resource == corev1.Resource("configmaps") || resource == corev1.Resource("secrets") {
		return nil
	}
	var roles rbacv1.ClusterRoleList
	if err := l.Hub.List(ctx, &roles, client.MatchingLabels{v1alpha1.LabelSelectable: "true"}); err != nil {
		return fmt.Errorf("list the roles that allow kinds to be selected: %w", err)
	}
	for _, role := range roles.Items {
		if slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return lists(rule, resource) }) {
			return nil
		}
	}
	return &kinds.Problem{Reason: reasonSourceNotAllowed, Message: fmt.Sprintf(
		"%s cannot be selected: the hub's admin allows it with a ClusterRole labelled %s=true that can get, list and watch %s",
		source.Kind.Kind, v1alpha1.LabelSelectable, resource)}
}

func lists(rule rbacv1.PolicyRule, resource schema.GroupResource) bool {
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	return has(rule.APIGroups, resource.Group) && has(rule.Resources, resource.Resource) && has(rule.Verbs, "list")
}

func notServed(source kinds.Source) *kinds.Problem {
	return &kinds.Problem{Reason: kinds.ReasonSourceMissing, Message: fmt.Sprintf("the hub has no kind %s in %s", source.Kind.Kind, source.Kind.GroupVersion())}
}
