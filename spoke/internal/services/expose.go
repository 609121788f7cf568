package services

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/traffic"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/backends"
)

const (
	// resolveEvery is how long the addresses of a load balancer's host name are kept.
	resolveEvery   = time.Minute
	resolveTimeout = 5 * time.Second
)

// expose returns where other clusters reach the Service, or nothing while it has no ready endpoint.
//
// The node ports or the load balancer belong to a Service of their own. The exported Service keeps its type, and can be given
// the endpoints of other clusters without passing callers on to them.
func (p *pass) expose(ctx context.Context) ([]v1alpha1.EndpointSet, *obstacle, error) {
	network, headless := p.spec.Network, p.service.Spec.ClusterIP == corev1.ClusterIPNone
	if network.Expose == v1alpha1.ExposePods {
		sets := localEndpoints(portsOf(p.service), p.local, headless)
		return traffic.FirstEndpoints(sets[:min(len(sets), v1alpha1.MaxEndpointSets)], v1alpha1.MaxExportedEndpoints), nil, p.unexpose(ctx)
	}
	if headless && network.Expose == v1alpha1.ExposeNodePort {
		// The hub says why.
		return nil, nil, p.unexpose(ctx)
	}
	exposed, err := p.ensureService(ctx, p.exposure(network))
	if err != nil {
		return nil, nil, err
	}
	// Kubernetes finds no endpoints for a Service without a selector.
	var copied []*discoveryv1.EndpointSlice
	if len(p.service.Spec.Selector) == 0 {
		copied = p.slicesFor(roleExport, exposed.Name, portsOf(exposed), exposed.OwnerReferences, v1alpha1.ServiceSource{Cluster: p.self, Endpoints: localEndpoints(portsOf(p.service), p.local, false)})
	}
	if err := p.ensureSlices(ctx, roleExport, copied); err != nil {
		return nil, nil, err
	}
	set, unready, err := p.entrances(ctx, exposed, network)
	if err != nil || unready != nil || !backends.AnyReady(p.local) {
		return nil, unready, err
	}
	return []v1alpha1.EndpointSet{set}, nil, nil
}

func (p *pass) exposure(network *v1alpha1.Network) *corev1.Service {
	from := p.service.Spec
	exposure := &corev1.Service{ObjectMeta: p.metaFor(p.nameFor(roleExport), ownedBy(p.export, mcs.ServiceExportKindName)), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceType(network.Expose), Selector: from.Selector, PublishNotReadyAddresses: from.PublishNotReadyAddresses,
		SessionAffinity: from.SessionAffinity, SessionAffinityConfig: from.SessionAffinityConfig,
	}}
	setFamilies(exposure, from.IPFamilies)
	for _, port := range from.Ports {
		port.NodePort = 0
		exposure.Spec.Ports = append(exposure.Spec.Ports, port)
	}
	if settings := network.LoadBalancer; settings != nil {
		exposure.Annotations, exposure.Spec.LoadBalancerSourceRanges = maps.Clone(settings.Annotations), settings.SourceRanges
	}
	return exposure
}

func (p *pass) unexpose(ctx context.Context) error {
	return errors.Join(p.removeService(ctx, p.nameFor(roleExport)), p.ensureSlices(ctx, roleExport, nil))
}

// entrances returns the node ports or the load balancer of a Service.
func (p *pass) entrances(ctx context.Context, exposed *corev1.Service, network *v1alpha1.Network) (set v1alpha1.EndpointSet, _ *obstacle, err error) {
	var ips []string
	if network.Expose == v1alpha1.ExposeNodePort {
		var nodes corev1.NodeList
		err = p.cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
		ips = nodeAddresses(nodes.Items, exposed.Spec.IPFamilies, network)
		if len(ips) == 0 && err == nil {
			return set, failed("no ready node has an address in the Service's IP family"), nil
		}
	} else {
		ips, err = p.resolve(ctx, backends.LoadBalancerOf(exposed))
		if len(ips) == 0 && err == nil {
			return set, pending("waiting for the load balancer of the Service " + exposed.Name), nil
		}
	}
	for _, ip := range ips {
		set.Addresses = append(set.Addresses, v1alpha1.EndpointAddress{IP: ip})
	}
	for _, port := range exposed.Spec.Ports {
		target := v1alpha1.PortTarget{PortNumber: numberOf(port), Target: port.Port}
		if network.Expose == v1alpha1.ExposeNodePort {
			target.Target = port.NodePort
		}
		set.Ports = append(set.Ports, target)
	}
	return set, nil, err
}

// resolve turns the host names among some addresses into IP addresses, since an EndpointSlice can hold nothing else.
func (p *pass) resolve(ctx context.Context, addresses []string) (ips []string, _ error) {
	for _, address := range addresses {
		if _, err := netip.ParseAddr(address); err == nil {
			ips = append(ips, address)
			continue
		}
		cached, fresh := p.resolved.Get(address)
		found, _ := cached.([]string)
		if !fresh {
			lookup, cancel := context.WithTimeout(ctx, resolveTimeout)
			answer, err := net.DefaultResolver.LookupHost(lookup, address)
			cancel()
			if err != nil {
				return nil, fmt.Errorf("find the addresses of the load balancer: %w", err)
			}
			found = answer
			p.resolved.Set(address, found, resolveEvery)
		}
		p.queue.AddAfter(names.ServiceLink(p.key.Namespace, p.key.Name), resolveEvery)
		ips = append(ips, found...)
	}
	slices.Sort(ips)
	return slices.Compact(ips), nil
}
