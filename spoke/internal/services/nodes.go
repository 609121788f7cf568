package services

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/traffic"
)

// maxNodes bounds the nodes that a cluster lists. Any node's port leads to all the Service's pods.
const maxNodes = 16

// fitness is how well a node suits as an entrance, the best first.
type fitness int

const (
	fit fitness = iota
	// spare is cordoned, or asks for no outside traffic.
	spare
	unfit
)

func fitnessOf(node *corev1.Node) fitness {
	_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	switch {
	case !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}):
		return unfit
	case excluded || node.Spec.Unschedulable:
		return spare
	}
	return fit
}

// nodeAddresses returns an address in each family for some of the fittest nodes. It takes the oldest, so that nodes which an
// autoscaler adds and removes seldom change the list. It reorders nodes.
func nodeAddresses(nodes []corev1.Node, families []corev1.IPFamily, network *v1alpha1.Network) (ips []string) {
	allowed := func(ip string) bool {
		_, err := traffic.CheckIP(ip, network)
		return err == nil
	}
	slices.SortFunc(nodes, func(a, b corev1.Node) int {
		return cmp.Or(cmp.Compare(fitnessOf(&a), fitnessOf(&b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, family := range families {
		var chosen, refused []string
		best := spare
		for i := 0; i < len(nodes) && len(chosen) < maxNodes && fitnessOf(&nodes[i]) <= best; i++ {
			addresses := addressesOf(&nodes[i], family)
			if j := slices.IndexFunc(addresses, allowed); j >= 0 {
				chosen, best = append(chosen, addresses[j]), fitnessOf(&nodes[i])
			}
			refused = append(refused, addresses...)
		}
		if len(chosen) == 0 {
			// The hub then says what is wrong with it.
			chosen = refused[:min(len(refused), 1)]
		}
		ips = append(ips, chosen...)
	}
	slices.Sort(ips)
	return ips
}

// addressesOf returns a node's addresses in one family, the internal ones first.
func addressesOf(node *corev1.Node, family corev1.IPFamily) (ips []string) {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, address := range node.Status.Addresses {
			if ip, err := netip.ParseAddr(address.Address); err == nil && address.Type == kind && traffic.FamilyOf(ip.Is4()) == family {
				ips = append(ips, address.Address)
			}
		}
	}
	return ips
}
