package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/lineage"
)

// maxObjects bounds one cluster's tree.
const maxObjects = 5000

var (
	replicaSets = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
	jobs        = batchv1.SchemeGroupVersion.WithKind("Job")
	claims      = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")

	// madeByOperators are the kinds that are searched for what an operator has made. Any other kind is found only if it lies
	// between one of these, or a pod, and the custom resource.
	madeByOperators = []schema.GroupVersionKind{
		appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"), appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
		replicaSets, batchv1.SchemeGroupVersion.WithKind("CronJob"), jobs, corev1.SchemeGroupVersion.WithKind("Service"), claims,
	}
)

// tree is a resource's objects on this cluster. An owner comes before what it owns.
type tree struct {
	*call
	objects []*tunnel.Object
	byRef   map[assignment.Ref]*tunnel.Object
	// idle has the ReplicaSets of earlier templates, and claimPrefixes the StatefulSets by the start of their claims' names.
	idle          sets.Set[assignment.Ref]
	claimPrefixes map[assignment.Ref]assignment.Ref
}

func (c *call) objects(ctx context.Context) error {
	t, err := c.tree(ctx)
	if err != nil {
		return err
	}
	for _, object := range t.objects {
		if t.idle.Has(object.Ref) {
			continue
		}
		if err := c.caller.Send(tunnel.Encode(tunnel.Found, *object)); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) tree(ctx context.Context) (*tree, error) {
	if c.Resource.Name == "" {
		return nil, errors.New("name one resource")
	}
	t := &tree{call: c, byRef: map[assignment.Ref]*tunnel.Object{}, idle: sets.New[assignment.Ref](), claimPrefixes: map[assignment.Ref]assignment.Ref{}}
	declared := c.Runner.Objects(c.Covers)[c.Resource]
	for _, object := range declared {
		added := t.add(lineage.Link{Ref: object.Ref, Version: object.Version}, nil)
		added.Missing, added.Health, added.Message = object.Missing, object.Health, text.Clip(object.Message, text.MaxMessage)
		if object.Group == appsv1.GroupName && object.Kind == "StatefulSet" && !object.Missing {
			t.read(ctx, added)
		}
	}
	if err := t.addChildren(ctx, declared); err != nil {
		return nil, err
	}
	t.addPods(ctx)
	if err := t.addClaims(ctx); err != nil {
		return nil, err
	}
	if len(t.objects) > maxObjects {
		return nil, fmt.Errorf("%s has over %d objects there, which is the limit; ask for some of them with `nave get`", c.Resource, maxObjects)
	}
	return t, ctx.Err()
}

func (t *tree) add(link lineage.Link, owner *assignment.Ref) *tunnel.Object {
	if known := t.byRef[link.Ref]; known != nil {
		return known
	}
	object := &tunnel.Object{Ref: link.Ref, Owner: owner, Health: v1alpha1.HealthUnchecked}
	if mapping, err := t.Tenants.Client.RESTMapper().RESTMapping(link.GroupVersionKind().GroupKind(), link.Version); err == nil {
		object.Version, object.Plural = link.Version, mapping.Resource.Resource
	}
	t.objects, t.byRef[link.Ref] = append(t.objects, object), object
	return object
}

func (t *tree) has(ref assignment.Ref) bool {
	return t.byRef[ref] != nil && !t.byRef[ref].Missing
}

// graft adds an object, and those that lie between it and the tree. It reports false if the tree has none of its ancestors.
func (t *tree) graft(ctx context.Context, link lineage.Link) bool {
	line := t.Lineage.Descent(ctx, link, t.has)
	for i := 1; i < len(line); i++ {
		t.judge(ctx, t.add(line[i], &line[i-1].Ref))
	}
	return line != nil
}

// addChildren searches for the objects that have no pod to lead to them. A ReplicaSet whose pods are refused is one.
func (t *tree) addChildren(ctx context.Context, declared []apply.Standing) error {
	type search struct {
		kind      schema.GroupVersionKind
		namespace string
		// deep says that further owners may lie in between, which only an operator puts there.
		deep bool
	}
	searched := sets.New[search]()
	for _, object := range declared {
		for _, kind := range kindsMadeFor(object) {
			next := search{kind, object.Namespace, catalog.IsCustom(object.Group)}
			if searched.Has(next) {
				continue
			}
			searched.Insert(next)
			candidates, err := t.Lineage.List(ctx, kind, object.Namespace)
			if err != nil {
				return err
			}
			for _, candidate := range candidates {
				if next.deep || slices.ContainsFunc(candidate.Owners, func(owner lineage.Link) bool { return t.has(owner.Ref) }) {
					t.graft(ctx, candidate.Link)
				}
			}
		}
	}
	return nil
}

func kindsMadeFor(object apply.Standing) []schema.GroupVersionKind {
	switch {
	case object.Missing:
		return nil
	case catalog.IsCustom(object.Group):
		return madeByOperators
	case object.Kind == "Deployment":
		return []schema.GroupVersionKind{replicaSets}
	case object.Kind == "CronJob":
		return []schema.GroupVersionKind{jobs}
	}
	return nil
}

func (t *tree) addPods(ctx context.Context) {
	for _, pod := range t.pods(ctx) {
		link, parent := lineage.LinkTo("v1", "Pod", pod.Namespace, pod.Name), workloadOf(pod.Pod)
		if parent.Kind == "Deployment" {
			parent.Kind, parent.Name = replicaSets.Kind, pod.Template
		}
		var owner *assignment.Ref
		if t.graft(ctx, parent) && parent != link {
			owner = &parent.Ref
			t.idle.Delete(parent.Ref)
		}
		object, verdict := t.add(link, owner), health.OfPod(pod.Pod, time.Now())
		object.Pod, object.Health, object.Message = new(pod.listed()), verdict.Health, text.Clip(verdict.Message, text.MaxMessage)
	}
}

// addClaims adds the PersistentVolumeClaims of the StatefulSets, which as a rule have no owner reference.
func (t *tree) addClaims(ctx context.Context) error {
	namespaces := sets.New[string]()
	for prefix := range t.claimPrefixes {
		namespaces.Insert(prefix.Namespace)
	}
	for _, namespace := range sets.List(namespaces) {
		list := kube.MetadataList(claims)
		if err := t.Tenants.Reader.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return fmt.Errorf("list PersistentVolumeClaims: %w", err)
		}
		for _, claim := range list.Items {
			link := lineage.LinkTo("v1", claims.Kind, namespace, claim.Name)
			if set, found := t.claimPrefixes[assignment.Ref{Namespace: namespace, Name: apply.PVCPrefixOf(claim.Name)}]; found && t.byRef[link.Ref] == nil {
				t.judge(ctx, t.add(link, &set))
			}
		}
	}
	return nil
}

// judge finds the health of an object that the resource does not declare.
func (t *tree) judge(ctx context.Context, object *tunnel.Object) {
	if stored := t.read(ctx, object); stored != nil {
		verdict := t.Runner.Judge(ctx, stored)
		object.Health, object.Message = verdict.Health, text.Clip(verdict.Words(), text.MaxMessage)
	}
}

// read gets an object, and notes what the tree needs of it. It returns nil for one that cannot be read.
func (t *tree) read(ctx context.Context, object *tunnel.Object) *unstructured.Unstructured {
	stored := kube.Untyped(schema.GroupVersionKind{Group: object.Group, Version: object.Version, Kind: object.Kind})
	if len(t.objects) > maxObjects || t.Tenants.Reader.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: object.Name}, stored) != nil {
		return nil
	}
	for _, prefix := range apply.PVCPrefixes(stored) {
		t.claimPrefixes[assignment.Ref{Namespace: object.Namespace, Name: prefix}] = object.Ref
	}
	if replicas, found, _ := unstructured.NestedInt64(stored.Object, "spec", "replicas"); stored.GroupVersionKind() == replicaSets && found && replicas == 0 {
		t.idle.Insert(object.Ref)
	}
	return stored
}
