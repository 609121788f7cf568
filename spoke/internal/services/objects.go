package services

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

const (
	// labelRole says which of a Service's sets of EndpointSlices one belongs to.
	labelRole = "nave.dev/service-role"
	// annotationWritten holds a hash of what the agent last applied, so that it notices a field which it no longer wants.
	annotationWritten = "nave.dev/service-hash"

	hashDigits = 8
)

// role is what the agent has made a Service or an EndpointSlice for.
type role string

const (
	roleExport role = "export"
	roleImport role = "import"
	rolePlain  role = "plain"
)

func (p *pass) nameFor(role role) string {
	suffix := "-" + string(role) + "-" + names.Hash(hashDigits, []byte(p.key.Name))
	return text.Stem(p.key.Name, validation.DNS1035LabelMaxLength-len(suffix)) + suffix
}

// ownedBy has Kubernetes delete an object along with a ServiceExport or a ServiceImport.
func ownedBy(owner client.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: mcs.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}}
}

func (p *pass) metaFor(name string, owners []metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.key.Namespace, Name: name, Labels: map[string]string{v1alpha1.LabelService: p.key.Name}, OwnerReferences: owners}
}

func (p *pass) isOwn(object client.Object) bool {
	return object.GetLabels()[v1alpha1.LabelService] == p.key.Name
}

// holdsMeta reports whether an object has at least the labels, annotations and owners of another.
func holdsMeta(have, want client.Object) bool {
	holds := equality.Semantic.DeepDerivative
	return holds(want.GetLabels(), have.GetLabels()) && holds(want.GetAnnotations(), have.GetAnnotations()) && holds(want.GetOwnerReferences(), have.GetOwnerReferences())
}

func stamp(object client.Object) {
	annotations := map[string]string{annotationWritten: names.Hash(16, text.JSON(object))}
	maps.Copy(annotations, object.GetAnnotations())
	object.SetAnnotations(annotations)
}

// setFamilies asks for both IP families where the cluster has them, or else for the one.
func setFamilies(service *corev1.Service, families []corev1.IPFamily) {
	service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyPreferDualStack)
	if len(families) == 1 {
		service.Spec.IPFamilyPolicy, service.Spec.IPFamilies = new(corev1.IPFamilyPolicySingleStack), families
	}
}

// canBecome reports whether one Service can be updated to another.
func canBecome(have, want *corev1.Service) bool {
	sameFamily := len(want.Spec.IPFamilies) == 0 || (len(have.Spec.IPFamilies) > 0 && have.Spec.IPFamilies[0] == want.Spec.IPFamilies[0])
	return sameFamily && (have.Spec.ClusterIP == corev1.ClusterIPNone) == (want.Spec.ClusterIP == corev1.ClusterIPNone)
}

// ensureService returns the Service as it is on the cluster. It never writes to one that is somebody else's.
func (p *pass) ensureService(ctx context.Context, want *corev1.Service) (*corev1.Service, error) {
	var have *corev1.Service
	if err := get(ctx, p.cache, client.ObjectKeyFromObject(want), &have); err != nil {
		return nil, err
	}
	stamp(want)
	switch {
	case have == nil:
		return apply(ctx, p.spoke, want, kube.NeverStored)
	case !p.isOwn(have) || have.Labels[v1alpha1.LabelOwner] != "" || (have.Name == p.key.Name && !isStandIn(have)):
		return nil, apierrors.NewAlreadyExists(corev1.Resource("services"), want.Name)
	case !canBecome(have, want):
		if err := p.remove(ctx, have); err != nil {
			return nil, err
		}
		return apply(ctx, p.spoke, want, kube.NeverStored)
	case holdsService(have, want):
		return have, nil
	}
	return apply(ctx, p.spoke, want, have.ResourceVersion)
}

// holdsService overlooks what the API server has filled in. To DeepDerivative a zero is a number like any other.
func holdsService(have, want *corev1.Service) bool {
	spec := want.Spec.DeepCopy()
	spec.HealthCheckNodePort = have.Spec.HealthCheckNodePort
	for i := range min(len(spec.Ports), len(have.Spec.Ports)) {
		spec.Ports[i].NodePort = have.Spec.Ports[i].NodePort
	}
	return holdsMeta(have, want) && equality.Semantic.DeepDerivative(*spec, have.Spec)
}

// apply writes an object if it is still at a resource version, and returns the result.
//
// It uses the field manager that resources use. So when a resource takes a stand-in over, or leaves its Service to become one, a
// single write replaces all the fields of the one with those of the other, and the Service keeps its address.
func apply[T any, P interface {
	*T
	client.Object
}](ctx context.Context, spoke client.Client, want P, version string) (P, error) {
	manifest, err := kube.Manifest(want)
	if err != nil {
		return nil, err
	}
	manifest.SetResourceVersion(version)
	if err := spoke.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner(names.FieldManager), client.ForceOwnership); err != nil {
		return nil, fmt.Errorf("apply %s: %w", kube.Describe(want), err)
	}
	written := P(new(T))
	return written, runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, written)
}

// remove deletes an object, unless it has changed since it was read.
func (p *pass) remove(ctx context.Context, object client.Object) error {
	return kube.Delete(ctx, p.spoke, object.DeepCopyObject().(client.Object), client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
}

// removeService deletes a Service if the agent has made it.
func (p *pass) removeService(ctx context.Context, name string) error {
	var have *corev1.Service
	if err := get(ctx, p.cache, client.ObjectKey{Namespace: p.key.Namespace, Name: name}, &have); have == nil || !p.isOwn(have) || have.DeletionTimestamp != nil {
		return err
	}
	return p.remove(ctx, have)
}
