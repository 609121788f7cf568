package backends

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

const gatewayGroup = "gateway.networking.k8s.io"

// groups has the API group of each kind of target.
var groups = map[string]string{"Service": corev1.GroupName, "Ingress": networkingv1.GroupName, "Gateway": gatewayGroup}

// reference is a parentRef or a backendRef of the Gateway API.
type reference struct {
	Kind, Namespace, Name string
}

// gatewayObject has the fields of a Gateway and of the kinds of route that are read here.
type gatewayObject struct {
	Spec struct {
		ParentRefs []reference
		Rules      []struct{ BackendRefs []reference }
	}
	Status struct {
		Addresses []struct{ Type, Value string }
	}
}

// Targets reports on those of some targets that are among a share's live objects. A target serves if each of the share's
// Services behind it has a ready endpoint. If the share has no such Service, available decides.
func (x *Index) Targets(ctx context.Context, targets []v1alpha1.DNSTarget, objects []*unstructured.Unstructured, available bool) (found []v1alpha1.TargetStatus, _ error) {
	for _, target := range targets {
		object := find(objects, target)
		if object == nil {
			continue
		}
		addresses, behind := describe(object, objects)
		status := v1alpha1.TargetStatus{DNSTarget: target, Addresses: addresses, Serving: available || len(behind) > 0}
		for _, service := range behind {
			endpoints, err := x.Of(ctx, service.Namespace, service.Name)
			if err != nil {
				return nil, err
			}
			status.Serving = status.Serving && AnyReady(endpoints)
		}
		found = append(found, status)
	}
	return found, nil
}

func find(objects []*unstructured.Unstructured, target v1alpha1.DNSTarget) *unstructured.Unstructured {
	for _, object := range objects {
		kind := object.GroupVersionKind()
		if kind.Kind == target.Kind && kind.Group == groups[target.Kind] && object.GetName() == target.Name &&
			(target.Namespace == "" || object.GetNamespace() == target.Namespace) {
			return object
		}
	}
	return nil
}

// describe returns a target's addresses, and the Services among the objects that it sends callers to.
func describe(target *unstructured.Unstructured, objects []*unstructured.Unstructured) (addresses []string, behind []client.ObjectKey) {
	switch target.GetKind() {
	case "Service":
		service := as[corev1.Service](target)
		addresses, behind = LoadBalancerOf(service), []client.ObjectKey{client.ObjectKeyFromObject(target)}
		if len(addresses) == 0 {
			addresses = service.Spec.ExternalIPs
		}
	case "Ingress":
		addresses, behind = describeIngress(as[networkingv1.Ingress](target))
	default:
		addresses, behind = describeGateway(target, objects)
	}
	behind = slices.DeleteFunc(behind, func(key client.ObjectKey) bool {
		service := find(objects, v1alpha1.DNSTarget{Kind: "Service", Namespace: key.Namespace, Name: key.Name})
		return service == nil || as[corev1.Service](service).Spec.Type == corev1.ServiceTypeExternalName
	})
	addresses = slices.DeleteFunc(addresses, func(address string) bool { return address == "" || len(address) > validation.DNS1123SubdomainMaxLength })
	slices.Sort(addresses)
	return addresses[:min(len(addresses), v1alpha1.MaxTargetAddresses)], behind
}

// LoadBalancerOf returns the IP addresses of a Service's load balancer, or else its host names.
func LoadBalancerOf(service *corev1.Service) (addresses []string) {
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	return addresses
}

func describeIngress(ingress *networkingv1.Ingress) (addresses []string, behind []client.ObjectKey) {
	for _, point := range ingress.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(point.IP, point.Hostname))
	}
	add := func(backend *networkingv1.IngressBackend) {
		if backend != nil && backend.Service != nil {
			behind = append(behind, client.ObjectKey{Namespace: ingress.Namespace, Name: backend.Service.Name})
		}
	}
	add(ingress.Spec.DefaultBackend)
	for _, rule := range ingress.Spec.Rules {
		for i := 0; rule.HTTP != nil && i < len(rule.HTTP.Paths); i++ {
			add(&rule.HTTP.Paths[i].Backend)
		}
	}
	return addresses, behind
}

func describeGateway(gateway *unstructured.Unstructured, objects []*unstructured.Unstructured) (addresses []string, behind []client.ObjectKey) {
	for _, address := range as[gatewayObject](gateway).Status.Addresses {
		if slices.Contains([]string{"", "IPAddress", "Hostname"}, address.Type) {
			addresses = append(addresses, address.Value)
		}
	}
	for _, object := range objects {
		if object.GroupVersionKind().Group != gatewayGroup || !strings.HasSuffix(object.GetKind(), "Route") {
			continue
		}
		route := as[gatewayObject](object).Spec
		keyOf := func(ref reference) client.ObjectKey {
			return client.ObjectKey{Namespace: cmp.Or(ref.Namespace, object.GetNamespace()), Name: ref.Name}
		}
		if !slices.ContainsFunc(route.ParentRefs, func(ref reference) bool { return keyOf(ref) == client.ObjectKeyFromObject(gateway) }) {
			continue
		}
		for _, rule := range route.Rules {
			for _, ref := range rule.BackendRefs {
				if cmp.Or(ref.Kind, "Service") == "Service" {
					behind = append(behind, keyOf(ref))
				}
			}
		}
	}
	return addresses, behind
}

// as reads an object that its API server has validated. Whatever does not fit is left empty.
func as[T any](object *unstructured.Unstructured) *T {
	typed := new(T)
	_ = json.Unmarshal(text.JSON(object.Object), typed)
	return typed
}
