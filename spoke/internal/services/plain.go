package services

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/backends"
)

// yieldFor is how long a resource has to create its own Service in place of a stand-in that it has deleted.
const yieldFor = 3 * time.Second

// kubernetesManagers are the controllers that write EndpointSlices for a selector, and for an Endpoints object.
var kubernetesManagers = []string{"endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"}

func isStandIn(service *corev1.Service) bool {
	return assignment.IsStandIn(service, service.ManagedFields)
}

func (p *pass) wantsPlainNames() bool {
	return isOpen(p.namespace) && p.namespace.Labels[v1alpha1.LabelPlainNames] != "false"
}

// remote returns the sources other than this cluster.
func (p *pass) remote() []v1alpha1.ServiceSource {
	return slices.DeleteFunc(slices.Clone(p.spec.Import.Sources), func(source v1alpha1.ServiceSource) bool { return source.Cluster == p.self })
}

// ensurePlain makes the Service's plain name lead to the other clusters, unless this one answers it.
func (p *pass) ensurePlain(ctx context.Context) (err error) {
	if !p.wantsPlainNames() {
		return p.dropPlain(ctx)
	}
	if _, yielded := p.yielded.Get(p.key); yielded && p.service == nil {
		p.queue.AddAfter(names.ServiceLink(p.key.Namespace, p.key.Name), yieldFor)
		return nil
	}
	service, borrows := p.service, true
	if service == nil || isStandIn(service) {
		service, err = p.ensureService(ctx, p.serviceFor(p.key.Name))
	} else {
		borrows, err = p.borrows(ctx)
	}
	if service == nil && kube.Refusal(err) != nil {
		service = p.service
	}
	if service == nil {
		return err
	}
	var wanted []*discoveryv1.EndpointSlice
	if borrows {
		wanted = p.slicesFor(rolePlain, service.Name, portsOf(service), p.importOwner(), p.remote()...)
	}
	return errors.Join(err, p.ensureSlices(ctx, rolePlain, wanted), p.dropOldEndpoints(ctx), p.letGo(ctx))
}

// borrows reports whether the cluster's own Service is to have the other clusters' endpoints too. A resource's exported Service
// has them while it has no ready pod, and from before its pods leave. So has one on its way from or to a stand-in, whose
// ServiceExport may come after it, and goes before it.
func (p *pass) borrows(ctx context.Context) (bool, error) {
	owner, owned := ownerOf(p.service)
	if !owned || (p.export == nil && len(p.madeFor(rolePlain)) == 0) {
		return false, nil
	}
	var order *v1alpha1.Assignment
	err := get(ctx, p.cache, client.ObjectKey{Namespace: names.SystemNamespace, Name: names.Assignment(owner)}, &order)
	leaving := (p.verdict() != nil && p.verdict().State == v1alpha1.ExportWithdrawn) || (order != nil && order.Spec.State == v1alpha1.StateRemove)
	return leaving || !backends.AnyReady(p.local), err
}

// dropOldEndpoints deletes what Kubernetes leaves behind when a Service loses its selector. Those addresses soon belong to other pods.
func (p *pass) dropOldEndpoints(ctx context.Context) (failures error) {
	old := slices.DeleteFunc(slices.Clone(p.local), func(slice discoveryv1.EndpointSlice) bool {
		return !slices.Contains(kubernetesManagers, slice.Labels[discoveryv1.LabelManagedBy])
	})
	if len(old) == 0 || p.service == nil || !isStandIn(p.service) {
		return nil
	}
	// The cache may not show yet that a resource has just taken the Service over.
	var current corev1.Service
	if err := p.reader.Get(ctx, p.key, &current); err != nil || !isStandIn(&current) {
		return client.IgnoreNotFound(err)
	}
	endpoints := kube.Metadata(corev1.SchemeGroupVersion.WithKind("Endpoints"))
	endpoints.Namespace, endpoints.Name = p.key.Namespace, p.key.Name
	failures = kube.Delete(ctx, p.spoke, endpoints)
	for i := range old {
		failures = errors.Join(failures, p.remove(ctx, &old[i]))
	}
	return failures
}

// letGo takes the marks of a stand-in off a Service that somebody has made their own, so that it outlives the import.
func (p *pass) letGo(ctx context.Context) error {
	isImport := func(owner metav1.OwnerReference) bool { return owner.Kind == mcs.ServiceImportKindName }
	if p.service == nil || !p.isOwn(p.service) || isStandIn(p.service) || !slices.ContainsFunc(p.service.OwnerReferences, isImport) {
		return nil
	}
	service := p.service.DeepCopy()
	delete(service.Labels, v1alpha1.LabelService)
	delete(service.Annotations, annotationWritten)
	service.OwnerReferences = slices.DeleteFunc(service.OwnerReferences, isImport)
	return p.spoke.Patch(ctx, service, client.MergeFromWithOptions(p.service, client.MergeFromWithOptimisticLock{}))
}

func (p *pass) dropPlain(ctx context.Context) error {
	err := errors.Join(p.ensureSlices(ctx, rolePlain, nil), p.letGo(ctx))
	if p.service != nil && isStandIn(p.service) {
		return errors.Join(err, p.remove(ctx, p.service))
	}
	return err
}

// Yield implements apply.Imports.
func (e *Exchange) Yield(service client.ObjectKey) {
	e.yielded.Set(service, true, yieldFor)
}

// Inherit implements apply.Imports.
func (e *Exchange) Inherit(ctx context.Context, dropped *unstructured.Unstructured) (bool, error) {
	done, served := e.definitions.hold()
	defer done()
	if !served || dropped.GetDeletionTimestamp() != nil {
		return false, nil
	}
	name := names.ServiceLink(dropped.GetNamespace(), dropped.GetName())
	stored, err := e.stored(ctx, name)
	if stored == nil || stored.Import == nil {
		return false, err
	}
	p, err := e.observe(ctx, name, stored)
	if err != nil || p.imported == nil || !p.isOwn(p.imported) || !p.wantsPlainNames() {
		return false, err
	}
	want := p.serviceFor(p.key.Name)
	if !canBecome(decoded[corev1.Service](dropped), want) {
		return false, nil
	}
	stamp(want)
	written, err := apply(ctx, e.spoke, want, dropped.GetResourceVersion())
	if kube.Refusal(err) != nil {
		// The Service is deleted then, and a new stand-in follows.
		return false, nil
	}
	return err == nil && isStandIn(written), err
}
