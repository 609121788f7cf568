package services

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// importAll makes the namespace's objects match the import. Without the hub's word, it leaves them as they are.
func (p *pass) importAll(ctx context.Context) error {
	switch {
	case p.spec == nil || p.namespace == nil || p.namespace.DeletionTimestamp != nil:
		return nil
	case p.imported != nil && !p.isOwn(p.imported):
		// Another implementation of the API has this one.
		return nil
	case p.spec.Unimport || !isOpen(p.namespace):
		return p.unimport(ctx)
	case p.spec.Import == nil:
		return nil
	}
	if p.imported == nil {
		// The other objects need it as their owner.
		if err := p.ensureImport(ctx, nil); err != nil {
			return err
		}
	}
	derived, err := p.ensureDerived(ctx)
	if err == nil {
		err = p.ensureImport(ctx, derived)
	}
	// Even if a change of a Service is refused, its callers must not go on being sent to a cluster that has failed.
	err = errors.Join(err,
		p.ensureSlices(ctx, roleImport, p.slicesFor(roleImport, p.nameFor(roleImport), p.spec.Import.Ports, p.importOwner(), p.sources()...)), p.ensurePlain(ctx))
	return errors.Join(err, p.sayImported(ctx, kube.Refusal(err)))
}

// sources has this cluster's pods in place of its own node ports or load balancer. A connection is translated only once, so one
// that kube-proxy has sent to a port of its own node would end there.
func (p *pass) sources() []v1alpha1.ServiceSource {
	sources := slices.Clone(p.spec.Import.Sources)
	for i, source := range sources {
		if source.Cluster == p.self {
			sources[i].Endpoints = nil
		}
		if source.Cluster == p.self && p.service != nil && !isStandIn(p.service) {
			sources[i].Endpoints = localEndpoints(portsOf(p.service), p.local, p.headless())
		}
	}
	return sources
}

func (p *pass) importOwner() []metav1.OwnerReference {
	return ownedBy(p.imported, mcs.ServiceImportKindName)
}

func (p *pass) headless() bool {
	return p.spec.Import.Type == string(mcs.Headless)
}

// serviceFor returns a Service without a selector that has the import's ports and policies.
func (p *pass) serviceFor(name string) *corev1.Service {
	from := p.spec.Import
	service := &corev1.Service{ObjectMeta: p.metaFor(name, p.importOwner()), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP}}
	setFamilies(service, from.IPFamilies)
	service.Spec.SessionAffinity, service.Spec.SessionAffinityConfig = affinityOf(from)
	service.Spec.InternalTrafficPolicy = from.InternalTrafficPolicy
	if p.headless() {
		service.Spec.ClusterIP = corev1.ClusterIPNone
	}
	for _, port := range from.Ports {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: port.Name, Protocol: port.Protocol, Port: port.Port, TargetPort: intstr.FromInt32(port.Port), AppProtocol: port.AppProtocol,
		})
	}
	return service
}

func affinityOf(imported *v1alpha1.ImportedService) (corev1.ServiceAffinity, *corev1.SessionAffinityConfig) {
	if imported.AffinitySeconds == 0 {
		return corev1.ServiceAffinityNone, nil
	}
	return corev1.ServiceAffinityClientIP, &corev1.SessionAffinityConfig{ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: new(imported.AffinitySeconds)}}
}

// ensureDerived returns the Service that gives the import its address, or nil for a headless one.
func (p *pass) ensureDerived(ctx context.Context) (*corev1.Service, error) {
	if p.headless() {
		return nil, p.removeService(ctx, p.nameFor(roleImport))
	}
	return p.ensureService(ctx, p.serviceFor(p.nameFor(roleImport)))
}

func (p *pass) ensureImport(ctx context.Context, derived *corev1.Service) error {
	from := p.spec.Import
	want := &mcs.ServiceImport{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name, Labels: map[string]string{v1alpha1.LabelService: p.key.Name}, Annotations: from.Annotations},
		Spec: mcs.ServiceImportSpec{
			Type: mcs.ServiceImportType(from.Type), Ports: []mcs.ServicePort{}, IPFamilies: from.IPFamilies,
			InternalTrafficPolicy: from.InternalTrafficPolicy, TrafficDistribution: from.TrafficDistribution,
		},
	}
	maps.Copy(want.Labels, from.Labels)
	want.Spec.SessionAffinity, want.Spec.SessionAffinityConfig = affinityOf(from)
	for _, port := range from.Ports {
		want.Spec.Ports = append(want.Spec.Ports, mcs.ServicePort{Name: port.Name, Protocol: port.Protocol, Port: port.Port, AppProtocol: port.AppProtocol})
	}
	if derived != nil {
		want.Spec.IPs, want.Spec.IPFamilies = derived.Spec.ClusterIPs, derived.Spec.IPFamilies
	}
	stamp(want)
	version := kube.NeverStored
	if p.imported != nil {
		if holdsMeta(p.imported, want) && equality.Semantic.DeepEqual(want.Spec, p.imported.Spec) {
			return nil
		}
		version = p.imported.ResourceVersion
	}
	written, err := apply(ctx, p.spoke, want, version)
	if err == nil {
		p.imported = written
	}
	return err
}

// sayImported writes the ServiceImport's status. refusal is the API server's, if it has refused one of the import's objects.
func (p *pass) sayImported(ctx context.Context, refusal error) error {
	imported := p.imported.DeepCopy()
	ready := mcs.NewServiceImportCondition(mcs.ServiceImportConditionReady, metav1.ConditionTrue, mcs.ServiceImportReasonReady, "")
	if refusal != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Refused", text.Clip(kube.Explain(refusal), text.MaxMessage)
		if cause, found := apierrors.StatusCause(refusal, metav1.CauseTypeFieldValueInvalid); found && strings.HasPrefix(cause.Field, "spec.ipFamilies") {
			ready.Reason = string(mcs.ServiceImportReasonIPFamilyNotSupported)
		}
	}
	ready.ObservedGeneration = imported.Generation
	meta.SetStatusCondition(&imported.Status.Conditions, ready)
	imported.Status.EndpointSliceObjects, imported.Status.Clusters = mcs.EndpointSliceObjectsPresent, nil
	for _, source := range p.spec.Import.Sources {
		imported.Status.Clusters = append(imported.Status.Clusters, mcs.ClusterStatus{Cluster: source.Cluster})
	}
	if equality.Semantic.DeepEqual(imported.Status, p.imported.Status) {
		return nil
	}
	return p.spoke.Status().Update(ctx, imported)
}

// unimport does not leave the objects to the garbage collector, which may take half a minute to learn of a new CRD.
func (p *pass) unimport(ctx context.Context) error {
	err := errors.Join(p.dropPlain(ctx), p.ensureSlices(ctx, roleImport, nil), p.removeService(ctx, p.nameFor(roleImport)))
	if err != nil || p.imported == nil {
		return err
	}
	return p.remove(ctx, p.imported)
}
