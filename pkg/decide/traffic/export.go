package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

const (
	// maxMetadata bounds the exported labels and annotations together, in bytes, since every importer gets a copy.
	maxMetadata = 16 << 10
	// maxSources and maxImported bound the clusters and the endpoints of one import, so that it fits in an object.
	maxSources  = 256
	maxImported = 5000
)

// export is one cluster's export during a decision.
type export struct {
	*Member
	*v1alpha1.ExportedService
	standing standing
	// usable are the endpoints that the hub accepts and the import can use.
	usable  []v1alpha1.EndpointSet
	verdict v1alpha1.ExportVerdict
}

// checkProperties fails for an export that no importer's API server would take.
func checkProperties(p v1alpha1.ServiceProperties) error {
	if p.Type != string(mcs.Headless) && len(p.Ports) == 0 {
		return errors.New("the Service has no port")
	}
	for _, port := range p.Ports {
		if port.AppProtocol != nil && len(content.IsLabelKey(*port.AppProtocol)) > 0 {
			return fmt.Errorf("the appProtocol of port %d is invalid", port.Port)
		}
	}
	if len(text.JSON(p.Labels))+len(text.JSON(p.Annotations)) > maxMetadata {
		return fmt.Errorf("exportedLabels and exportedAnnotations may have %d KiB together", maxMetadata>>10)
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(p.Labels)), slices.Sorted(maps.Keys(p.Annotations))) {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			return fmt.Errorf("the key %q cannot be exported, since it is nave's own", key)
		}
	}
	spec := field.NewPath("spec")
	invalid := append(metavalidation.ValidateLabels(p.Labels, spec.Child("exportedLabels")), apivalidation.ValidateAnnotations(p.Annotations, spec.Child("exportedAnnotations"))...)
	if len(invalid) > 0 {
		// They come in the order of a map, and the message must not change from one decision to the next.
		return slices.MinFunc(invalid, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	}
	return nil
}

// sift sets the endpoints that callers of the merged Service can use, and says in the verdict why any are refused.
func (e *export) sift(merged v1alpha1.ServiceProperties) {
	headless := merged.Type == string(mcs.Headless)
	if headless && e.Network.Expose == v1alpha1.ExposeNodePort {
		e.refuse("callers of a headless Service connect to its own ports, which node ports are not; it needs spec.network.expose Pods or LoadBalancer")
		return
	}
	accepted := 0
	for _, set := range e.Endpoints {
		usable := v1alpha1.EndpointSet{Ports: slices.DeleteFunc(slices.Clone(set.Ports), func(port v1alpha1.PortTarget) bool {
			return !slices.ContainsFunc(merged.Ports, func(p v1alpha1.ServicePort) bool { return p.PortNumber == port.PortNumber })
		})}
		for _, address := range set.Addresses {
			ip, err := CheckIP(address.IP, e.Network)
			if err != nil {
				e.verdict.Message = cmp.Or(e.verdict.Message, "the address "+err.Error())
				continue
			}
			accepted++
			if slices.Contains(merged.IPFamilies, FamilyOf(ip.Is4())) {
				usable.Addresses = append(usable.Addresses, v1alpha1.EndpointAddress{IP: ip.String(), Hostname: address.Hostname})
			}
		}
		if len(usable.Addresses) > 0 && (len(usable.Ports) > 0 || headless) {
			e.add(usable)
		}
	}
	if accepted == 0 && e.verdict.Message != "" {
		e.refuse(e.verdict.Message)
	}
}

// add joins sets that have the same ports, since an importer names an EndpointSlice by its ports.
func (e *export) add(set v1alpha1.EndpointSet) {
	if i := slices.IndexFunc(e.usable, func(other v1alpha1.EndpointSet) bool { return slices.Equal(other.Ports, set.Ports) }); i >= 0 {
		e.usable[i].Addresses = append(e.usable[i].Addresses, set.Addresses...)
	} else {
		e.usable = append(e.usable, set)
	}
}

// FamilyOf names the IP family of an address.
func FamilyOf(isIPv4 bool) corev1.IPFamily {
	if isIPv4 {
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

func (e *export) refuse(why string) {
	e.verdict.State, e.verdict.Message = v1alpha1.ExportRefused, text.Clip(why, text.MaxMessage)
}

// list gives each export its state, and returns the sources of the import. The exports come oldest first.
func list(exports []*export) (sources []v1alpha1.ServiceSource) {
	var standings []standing
	for _, e := range exports {
		if len(e.usable) > 0 {
			standings = append(standings, e.standing)
		}
	}
	worst := worstListed(standings)
	for _, e := range exports {
		switch {
		case e.verdict.State == v1alpha1.ExportRefused:
		case len(e.usable) == 0:
			e.verdict.State = v1alpha1.ExportIdle
		case e.standing == leaving && worst < leaving:
			e.verdict.State = v1alpha1.ExportWithdrawn
		case e.standing > worst:
			e.verdict.State = v1alpha1.ExportSilent
		case len(sources) == maxSources:
			e.verdict.State, e.verdict.Message = v1alpha1.ExportIdle, fmt.Sprintf("callers are sent to the %d oldest exports only", maxSources)
		default:
			e.verdict.State, e.verdict.Needed = v1alpha1.ExportListed, e.LosesWork
			sources = append(sources, v1alpha1.ServiceSource{Cluster: e.Name, Endpoints: e.usable})
		}
	}
	for i := range sources {
		sources[i].Endpoints = FirstEndpoints(sources[i].Endpoints, maxImported/len(sources))
	}
	slices.SortFunc(sources, func(a, b v1alpha1.ServiceSource) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return sources
}

// FirstEndpoints cuts some sets down to a number of addresses in all.
func FirstEndpoints(sets []v1alpha1.EndpointSet, room int) (first []v1alpha1.EndpointSet) {
	for _, set := range sets {
		if room > 0 {
			set.Addresses = set.Addresses[:min(len(set.Addresses), room)]
			first, room = append(first, set), room-len(set.Addresses)
		}
	}
	return first
}
