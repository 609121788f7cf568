package services

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/traffic"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/backends"
)

// localEndpoints returns the ready endpoints of a Service with some ports, in a stable order.
func localEndpoints(ports []v1alpha1.ServicePort, local []discoveryv1.EndpointSlice, hostnames bool) (sets []v1alpha1.EndpointSet) {
	byPorts := map[string]v1alpha1.EndpointSet{}
	for _, slice := range local {
		var targets []v1alpha1.PortTarget
		for _, port := range ports {
			if i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == port.Name && p.Port != nil }); i >= 0 {
				targets = append(targets, v1alpha1.PortTarget{PortNumber: port.PortNumber, Target: *slice.Ports[i].Port})
			}
		}
		key := string(text.JSON(targets))
		for _, endpoint := range slice.Endpoints {
			if !backends.Ready(endpoint) || slice.AddressType == discoveryv1.AddressTypeFQDN {
				continue
			}
			address := v1alpha1.EndpointAddress{IP: endpoint.Addresses[0]}
			if hostnames {
				address.Hostname = ptr.Deref(endpoint.Hostname, "")
			}
			byPorts[key] = v1alpha1.EndpointSet{Ports: targets, Addresses: append(byPorts[key].Addresses, address)}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byPorts)) {
		set := byPorts[key]
		slices.SortFunc(set.Addresses, func(a, b v1alpha1.EndpointAddress) int { return cmp.Compare(a.IP, b.IP) })
		set.Addresses = slices.Compact(set.Addresses)
		sets = append(sets, set)
	}
	return sets
}

// slicesFor returns the EndpointSlices that give a Service with some ports the endpoints of some clusters.
func (p *pass) slicesFor(role role, service string, ports []v1alpha1.ServicePort, owners []metav1.OwnerReference, sources ...v1alpha1.ServiceSource) (made []*discoveryv1.EndpointSlice) {
	for _, source := range sources {
		for _, set := range source.Endpoints {
			for family, endpoints := range p.byFamily(source.Cluster, set.Addresses) {
				slice := &discoveryv1.EndpointSlice{
					AddressType: family, Ports: slicePorts(ports, set.Ports), Endpoints: endpoints[:min(len(endpoints), v1alpha1.MaxExportedEndpoints)],
				}
				slice.Namespace, slice.OwnerReferences = p.key.Namespace, owners
				slice.Name = strings.Join([]string{p.key.Name, string(role), source.Cluster, names.Hash(hashDigits, []byte(p.key.Name), []byte(family), text.JSON(set.Ports))}, "-")
				slice.Labels = map[string]string{
					v1alpha1.LabelService: p.key.Name, labelRole: string(role), discoveryv1.LabelManagedBy: backends.ManagedBy, discoveryv1.LabelServiceName: service,
				}
				if role == roleImport {
					slice.Labels[mcs.LabelServiceName], slice.Labels[mcs.LabelSourceCluster] = p.key.Name, source.Cluster
				}
				made = append(made, slice)
			}
		}
	}
	return made
}

func (p *pass) byFamily(cluster string, addresses []v1alpha1.EndpointAddress) map[discoveryv1.AddressType][]discoveryv1.Endpoint {
	// internalTrafficPolicy needs the nodes of the cluster's own pods.
	nodes := map[string]*string{}
	for i := 0; cluster == p.self && i < len(p.local); i++ {
		for _, endpoint := range p.local[i].Endpoints {
			nodes[endpoint.Addresses[0]] = endpoint.NodeName
		}
	}
	endpoints := map[discoveryv1.AddressType][]discoveryv1.Endpoint{}
	for _, address := range addresses {
		endpoint := discoveryv1.Endpoint{Addresses: []string{address.IP}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}, NodeName: nodes[address.IP]}
		if address.Hostname != "" {
			endpoint.Hostname = &address.Hostname
		}
		family := discoveryv1.AddressType(traffic.FamilyOf(!strings.Contains(address.IP, ":")))
		endpoints[family] = append(endpoints[family], endpoint)
	}
	return endpoints
}

// slicePorts gives each target the name that the Service has for its port, which is how kube-proxy pairs them.
func slicePorts(ports []v1alpha1.ServicePort, targets []v1alpha1.PortTarget) (named []discoveryv1.EndpointPort) {
	for _, port := range ports {
		if i := slices.IndexFunc(targets, func(target v1alpha1.PortTarget) bool { return target.PortNumber == port.PortNumber }); i >= 0 {
			named = append(named, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &targets[i].Target, AppProtocol: port.AppProtocol})
		}
	}
	return named
}

// madeFor returns the EndpointSlices that the agent has written in a role.
func (p *pass) madeFor(role role) []discoveryv1.EndpointSlice {
	return slices.DeleteFunc(slices.Clone(p.made), func(slice discoveryv1.EndpointSlice) bool { return slice.Labels[labelRole] != string(role) })
}

// ensureSlices makes some EndpointSlices the only ones of their role. It adds before it deletes, so that callers always find one.
func (p *pass) ensureSlices(ctx context.Context, role role, wanted []*discoveryv1.EndpointSlice) (failures error) {
	stale := map[string]*discoveryv1.EndpointSlice{}
	for _, slice := range p.madeFor(role) {
		stale[slice.Name] = &slice
	}
	for _, slice := range wanted {
		have := stale[slice.Name]
		delete(stale, slice.Name)
		if have == nil || !holdsMeta(have, slice) || !equality.Semantic.DeepEqual(have.Endpoints, slice.Endpoints) || !equality.Semantic.DeepEqual(have.Ports, slice.Ports) {
			failures = errors.Join(failures, kube.Apply(ctx, p.spoke, slice, names.FieldManager))
		}
	}
	for _, slice := range stale {
		failures = errors.Join(failures, p.remove(ctx, slice))
	}
	return failures
}
