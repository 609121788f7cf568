package fields

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// derivation is a field whose default depends on another field of the same map. The API server sets a default once, and
// an update of the other field would leave the old one behind.
type derivation struct {
	kinds []string
	field string
	// outdated is asked only if the field is stored and not stated.
	outdated func(m *merger, p place, merged map[string]any) bool
}

// templated lists the kinds with a pod template that can change.
var templated = []string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "CronJob.batch", "ReplicationController", "PodTemplate"}

var derivations = []derivation{
	{templated, "rollingUpdate", follows("type")},
	{templated, "type", contradictsRolling},
	{[]string{"StatefulSet.apps"}, "rollingUpdate", onlyBesideADefaultType},
	{[]string{"StatefulSet.apps"}, "type", withoutItsPartition},
	{templated, "serviceAccount", aliasOf("serviceAccountName")},
	{templated, "serviceAccountName", aliasOf("serviceAccount")},
	{templated, "emptyDir", besideAnotherSource},
	{templated, "imagePullPolicy", defaultsTo("imagePullPolicy", pullPolicy)},
	{[]string{"Service"}, "externalName", follows("type")},
	{[]string{"NetworkPolicy.networking.k8s.io"}, "policyTypes", defaultsTo("policyTypes", policyTypes)},
	{[]string{"NetworkPolicy.networking.k8s.io"}, "policyTypes", func(m *merger, p place, merged map[string]any) bool {
		return m.Revised && p.owners.field("policyTypes").within == 0 && !reflect.DeepEqual(merged["policyTypes"], policyTypes(merged))
	}},
}

// outdated names the fields of a map that the API server has to default anew.
func (m *merger) outdated(p place, merged map[string]any) (names []string) {
	for _, d := range derivations {
		if merged[d.field] != nil && fieldOf(p.stated, d.field) == nil && !p.owners.holdsText() &&
			slices.Contains(d.kinds, m.Manifest.GroupVersionKind().GroupKind().String()) && d.outdated(m, p, merged) {
			names = append(names, d.field)
		}
	}
	return names
}

func follows(source string) func(*merger, place, map[string]any) bool {
	return func(_ *merger, p place, merged map[string]any) bool {
		return !reflect.DeepEqual(merged[source], fieldOf(p.stored, source))
	}
}

// aliasOf is for two names of one field, which the API server copies to each other. So the two outlive a manifest that
// has dropped one by an apply, with no manager.
func aliasOf(alias string) func(*merger, place, map[string]any) bool {
	return func(m *merger, p place, merged map[string]any) bool {
		abandoned := p.owners.field("serviceAccount").within|p.owners.field("serviceAccountName").within == 0
		return follows(alias)(m, p, merged) || (abandoned && m.Revised && !m.Adopted && fieldOf(p.stated, alias) == nil)
	}
}

// A StatefulSet gets the default partition only together with the default type.
func onlyBesideADefaultType(m *merger, p place, merged map[string]any) bool {
	return m.Revised && fieldOf(p.stated, "type") != nil && p.owners.field("rollingUpdate").within&(updater|controller) == 0 &&
		reflect.DeepEqual(merged["rollingUpdate"], map[string]any{"partition": int64(0)})
}

// A manifest that tunes rolling updates has chosen them, though a DaemonSet takes those settings beside OnDelete too.
func contradictsRolling(m *merger, p place, merged map[string]any) bool {
	return fieldOf(p.stated, "rollingUpdate") != nil && merged["type"] != "RollingUpdate" && (m.Revised || fieldOf(p.stored, "rollingUpdate") == nil)
}

func withoutItsPartition(_ *merger, p place, merged map[string]any) bool {
	return fieldOf(p.stored, "rollingUpdate") != nil && merged["rollingUpdate"] == nil && p.owners.field("type").within&others == 0
}

// A volume with no source gets emptyDir. Older API servers take a StatefulSet's volume with two, and then make no pod of it.
func besideAnotherSource(_ *merger, p place, _ map[string]any) bool {
	stated, _ := p.stated.(map[string]any)
	return len(stated) > 1
}

// defaultsTo is for a field that others may have chosen: it is outdated only if it has the default, and that changes.
func defaultsTo(field string, defaultOf func(parent any) any) func(*merger, place, map[string]any) bool {
	return func(_ *merger, p place, merged map[string]any) bool {
		stored, defaulted := fieldOf(p.stored, field), p.stored
		if reflect.DeepEqual(stored, fieldOf(p.intact, field)) {
			// Somebody may have edited the other field since.
			defaulted = p.intact
		}
		return p.owners.field(field).within&(updater|controller) == 0 &&
			reflect.DeepEqual(stored, defaultOf(defaulted)) && !reflect.DeepEqual(stored, defaultOf(merged))
	}
}

// EndsHeadless reports whether the manifest has dropped a Service's "clusterIP: None". The API server would take that and
// stay headless, since it keeps the address of a Service that states none.
func (p Plan) EndsHeadless() bool {
	stored, merged := p.root.field("spec").stored, p.merged["spec"]
	return p.Apply.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Service") && fieldOf(merged, "type") != string(corev1.ServiceTypeExternalName) &&
		fieldOf(stored, "clusterIP") == corev1.ClusterIPNone && fieldOf(merged, "clusterIP") == nil && fieldOf(p.root.field("spec").stated, "clusterIPs") == nil
}

func pullPolicy(container any) any {
	image, _ := fieldOf(container, "image").(string)
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || (!tagged && !pinned) {
		return string(corev1.PullAlways)
	}
	return string(corev1.PullIfNotPresent)
}

func policyTypes(spec any) any {
	if empty(fieldOf(spec, "egress")) {
		return []any{"Ingress"}
	}
	return []any{"Ingress", "Egress"}
}
