package traffic

import (
	"fmt"
	"net/netip"
	"slices"

	"nave.dev/nave/api/v1alpha1"
)

// CheckIP fails unless a cluster with a network, which may be nil, may claim an IP address. It returns the address in its
// canonical form.
func CheckIP(claimed string, network *v1alpha1.Network) (netip.Addr, error) {
	ip, err := netip.ParseAddr(claimed)
	ip = ip.Unmap()
	switch {
	case err != nil || ip.Zone() != "":
		return ip, fmt.Errorf("%q is not an IP address", claimed)
	case !ip.IsGlobalUnicast():
		return ip, fmt.Errorf("%s is a loopback, link-local or other special address", ip)
	case network == nil || len(network.CIDRs) == 0:
		return ip, nil
	}
	if !slices.ContainsFunc(network.CIDRs, func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(ip)
	}) {
		return ip, fmt.Errorf("%s is outside the SpokeCluster's spec.network.cidrs", ip)
	}
	return ip, nil
}
