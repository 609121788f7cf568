package apply

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
)

type mapping struct {
	*meta.RESTMapping
	err error
}

// Object is one object of the payload.
type Object struct {
	*unstructured.Unstructured
	Ref assignment.Ref
	// Autoscaled says that an autoscaler is to own the replicas, even if it does not exist yet.
	Autoscaled bool
	// Divided is set for a bundle's workload whose replicas the clusters share.
	Divided *v1alpha1.DividedWorkload

	// counts are the numbers that come from the share.
	counts []assignment.Count
	// configs is set for a bundle's workload that reads ConfigMaps or Secrets. See restart.go.
	configs *configReader

	resource schema.GroupVersionResource
	// obstacle is why the object cannot be applied at all, or nil.
	obstacle *health.Verdict
	// declared is the hash of the object as the payload has it, and content the hash of what is applied.
	declared, content string
}

// SetCounts sets numbers that come from the share, such as the replicas. The object does not have to be admitted again for that.
func (o *Object) SetCounts(counts ...assignment.Count) {
	if len(counts) == 0 {
		return
	}
	o.counts = append(o.counts, counts...)
	o.Adjust(func(manifest *unstructured.Unstructured) {
		for _, count := range counts {
			count.Path.Set(manifest, int64(count.Value))
		}
	})
}

// Adjust changes what is applied in a way that is no part of the payload, and so needs no admission either.
func (o *Object) Adjust(change func(*unstructured.Unstructured)) {
	change(o.Unstructured)
	o.content = hashOf(o.Unstructured)
}

// hashOf is a stored format: if it gave another hash for the same object, every Job would run again. It hashes the payload's own
// fields, never one of Kubernetes' Go types, whose encoding changes with their version.
func hashOf(object *unstructured.Unstructured) string {
	return names.Hash(16, text.JSON(object.Object))
}

// Declare says which objects should exist, and enters them in the inventory. Prune removes all others.
func (s *Syncer) Declare(manifests []*unstructured.Unstructured) []*Object {
	if s.declared == nil {
		s.declared, s.unmapped, s.scaled = map[assignment.Ref]bool{}, map[assignment.Ref]bool{}, map[assignment.Ref]bool{}
	}
	objects := make([]*Object, len(manifests))
	for i, manifest := range manifests {
		object := s.resolve(manifest)
		objects[i] = object
		if object.obstacle != nil {
			s.unmapped[assignment.Ref{Group: object.Ref.Group, Kind: object.Ref.Kind, Name: object.Ref.Name}] = true
			continue
		}
		if s.declared[object.Ref] {
			object.obstacle = new(health.Failed("Conflict", "is in the content twice"))
			continue
		}
		s.declared[object.Ref] = true
		s.noteScaler(object)
		s.enter(object)
	}
	return objects
}

func (s *Syncer) resolve(manifest *unstructured.Unstructured) *Object {
	object := &Object{Unstructured: manifest}
	switch mapped := s.mapping(manifest.GroupVersionKind()); {
	case meta.IsNoMatchError(mapped.err):
		object.obstacle = new(s.missingKind(manifest))
	case mapped.err != nil:
		object.obstacle = new(s.verdictOn(object, mapped.err))
	case mapped.Scope.Name() == meta.RESTScopeNameNamespace:
		object.resource = mapped.Resource
		manifest.SetNamespace(NamespaceOf(s.Owner, manifest))
	case s.Owner.Namespace != "":
		object.obstacle = new(health.Failed("Forbidden", "is cluster-scoped, which only a ClusterBundle may hold"))
	default:
		object.resource = mapped.Resource
		manifest.SetNamespace("")
	}
	leaveToOthers(manifest)
	object.Ref, object.declared = assignment.RefOf(manifest), hashOf(manifest)
	object.content = object.declared
	dropEmptyProtocols(manifest)
	return object
}

// NamespaceOf returns the namespace in which one of a resource's manifests is applied, if the manifest's kind is namespaced.
func NamespaceOf(owner v1alpha1.ResourceID, manifest *unstructured.Unstructured) string {
	return cmp.Or(owner.Namespace, manifest.GetNamespace(), metav1.NamespaceDefault)
}

func (s *Syncer) missingKind(manifest *unstructured.Unstructured) health.Verdict {
	s.summary.Retry = true
	s.Imports.Provide(manifest.GroupVersionKind().GroupKind())
	return health.Progressing("waiting for its CRD: the cluster has no kind %s in %s", manifest.GetKind(), manifest.GetAPIVersion())
}

// mapping asks the mapper once for each kind in a pass, since each unknown kind makes the mapper ask the API server.
func (s *Syncer) mapping(kind schema.GroupVersionKind) mapping {
	if s.mappings == nil {
		s.mappings = map[schema.GroupVersionKind]mapping{}
	}
	mapped, known := s.mappings[kind]
	if !known {
		mapped.RESTMapping, mapped.err = s.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
		s.mappings[kind] = mapped
	}
	return mapped
}

func (s *Syncer) enter(object *Object) {
	known := s.Memory.entries[object.Ref]
	if known == nil {
		known = &entry{InventoryEntry: assignment.InventoryEntry{Ref: object.Ref}, enteredAt: s.Health.Clock.Now()}
		s.Memory.entries[object.Ref] = known
	}
	if !known.droppedAt.IsZero() {
		known.droppedAt = time.Time{}
		s.Handover.retract(object.Ref, s.Owner)
	}
	if version := object.resource.Version; known.Version != version || known.Retired {
		known.Version, known.Retired, known.Spared, s.Memory.dirty = version, false, false, true
	}
}

// Admit lets objects be applied, because what they wait for is ready: their dependencies and the earlier waves.
func (s *Syncer) Admit(objects ...*Object) {
	for _, object := range objects {
		if s.Held(object) {
			s.Memory.entries[object.Ref].Admitted, s.Memory.dirty = object.declared, true
			s.memoryOf(object.Ref).admitted = true
		}
	}
}

// admitted reports whether Admit has been called for this very content, in this pass or an earlier one.
func (s *Syncer) admitted(object *Object) bool {
	return object.obstacle == nil && s.Memory.entries[object.Ref].Admitted == object.declared
}

// Held reports whether an object's content only waits for Admit.
func (s *Syncer) Held(object *Object) bool {
	return object.obstacle == nil && !s.admitted(object)
}
