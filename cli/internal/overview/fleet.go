// Package overview summarizes the fleet and its resources, for `nave status` and the dashboard.
package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/hold"
)

// Fleet is all that `nave status` shows with no argument.
type Fleet struct {
	// Namespace is absent when the resources are those of every namespace.
	Namespace string     `json:"namespace,omitempty"`
	Clusters  []Cluster  `json:"clusters"`
	Resources []Headline `json:"resources"`
	Sessions  []Session  `json:"sessions,omitempty"`
	Workflows []Workflow `json:"workflows,omitempty"`
	// Forbidden names the kinds that the caller may not list.
	Forbidden []string `json:"forbidden,omitempty"`
}

// Cluster is one member of the fleet.
type Cluster struct {
	Name  string                 `json:"name"`
	Ready metav1.ConditionStatus `json:"ready"`
	// Message says why the cluster is not Ready.
	Message  string `json:"message,omitempty"`
	Cordoned bool   `json:"cordoned"`
	Draining bool   `json:"draining"`
	Fenced   bool   `json:"fenced,omitempty"`
	Leaving  bool   `json:"leaving"`
	// Hold is set while the cluster takes no new revisions. Windows says that it has some, on the hub or on the spoke.
	Hold            *Hold  `json:"hold,omitempty"`
	Windows         bool   `json:"windows,omitempty"`
	RequireApproval bool   `json:"requireApproval,omitempty"`
	Version         string `json:"version,omitempty"`
	Nodes           int32  `json:"nodes"`
	// ReadyNodes includes the CordonedNodes.
	ReadyNodes    int32               `json:"readyNodes"`
	CordonedNodes int32               `json:"cordonedNodes,omitempty"`
	Free          corev1.ResourceList `json:"free,omitempty"`
	Labels        map[string]string   `json:"labels,omitempty"`
}

// Hold is a cluster's freeze or closed window.
type Hold struct {
	Reason  v1alpha1.HoldReason `json:"reason"`
	Message string              `json:"message"`
	Until   time.Time           `json:"until,omitzero"`
}

// ClusterOf sums up a SpokeCluster.
func ClusterOf(spoke *v1alpha1.SpokeCluster) Cluster {
	cluster := Cluster{
		Name:     spoke.Name,
		Ready:    metav1.ConditionUnknown,
		Cordoned: spoke.Spec.Unschedulable,
		Draining: slices.ContainsFunc(spoke.Spec.Taints, func(t v1alpha1.Taint) bool { return t.Key == v1alpha1.TaintDrain }),
		Fenced:   placement.NewCluster(spoke).UnderFence(),
		Leaving:  spoke.DeletionTimestamp != nil,
		Version:  spoke.Status.KubernetesVersion,
		Labels:   spoke.Labels,
	}
	rules := hold.Of(spoke)
	cluster.RequireApproval = spoke.Spec.RequireApproval
	cluster.Hold, cluster.Windows = (*Hold)(rules.At(time.Now())), rules.HasWindows()
	switch ready := meta.FindStatusCondition(spoke.Status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		cluster.Message = "the hub has not seen it yet"
	case ready.Status == metav1.ConditionTrue:
		cluster.Ready = ready.Status
	default:
		cluster.Ready, cluster.Message = ready.Status, ready.Message
	}
	if capacity := spoke.Status.Capacity; capacity != nil {
		cluster.Nodes, cluster.Free = capacity.Nodes, capacity.Free
		cluster.ReadyNodes, cluster.CordonedNodes = capacity.ReadyNodes+capacity.CordonedNodes, capacity.CordonedNodes
	}
	return cluster
}

// Page lays the fleet out.
func (f Fleet) Page() *page.Page {
	p := &page.Page{}
	f.writeClusters(p)
	f.writeResources(p)
	writeSessions(p, f.Sessions, f.Namespace == "")
	writeWorkflows(p, f.Workflows, f.Namespace == "")
	if len(f.Forbidden) > 0 {
		p.Gap()
		p.Line(page.Faint.F("Not shown, since you may not list them: %ss.", strings.Join(f.Forbidden, "s, ")))
	}
	return p
}

func (f Fleet) writeClusters(p *page.Page) {
	if len(f.Clusters) == 0 && !slices.Contains(f.Forbidden, "SpokeCluster") {
		p.Line(page.Plain.Of("The fleet has no clusters. Add one with `nave join NAME --spoke-kubeconfig FILE`."))
	}
	page.Table(p, f.Clusters, []string{"CLUSTER", "STATUS", "VERSION", "NODES", "FREE CPU", "FREE MEMORY", "LABELS", "MESSAGE"}, func(c Cluster) page.Row {
		return page.Row{
			page.Strong.Of(c.Name), c.state(), page.Plain.Of(cmp.Or(c.Version, "-")), c.nodes(),
			page.Plain.Of(cores(c.Free)), page.Plain.Of(memory(c.Free)), page.Plain.Of(labels.Set(c.Labels).String()),
			page.Plain.Of(cmp.Or(c.Message, ptr.Deref(c.Hold, Hold{}).Message)),
		}
	})
}

func (c Cluster) nodes() page.Text {
	if c.CordonedNodes > 0 {
		return page.Plain.F("%d/%d (%d cordoned)", c.ReadyNodes, c.Nodes, c.CordonedNodes)
	}
	return page.Plain.F("%d/%d", c.ReadyNodes, c.Nodes)
}

func (c Cluster) state() page.Text {
	tone, word := readiness(c.Ready)
	switch {
	case c.Leaving:
		word += ", leaving"
	case c.Fenced:
		word += ", fenced"
	case c.Draining:
		word += ", draining"
	case c.Cordoned:
		word += ", cordoned"
	case (*hold.Hold)(c.Hold).Freezes():
		word += ", frozen"
	default:
		return tone.Of(word)
	}
	return max(tone, page.Warning).Of(word)
}

func (f Fleet) writeResources(p *page.Page) {
	if len(f.Resources)+len(f.Sessions)+len(f.Workflows) == 0 {
		p.Gap()
		p.Line(page.Plain.Of(f.noResources()))
	}
	page.Table(p, f.Resources, []string{"NAMESPACE", "RESOURCE", "STATUS", "CLUSTERS", "REVISION", "MESSAGE"}, func(r Headline) page.Row {
		namespace := page.Plain.Of(cmp.Or(r.Namespace, "-")).If(f.Namespace == "")
		return page.Row{
			namespace, page.Strong.Of(Reference(r.ResourceID)), r.verdict(), page.Plain.F("%d/%d", r.Summary.Ready, r.Summary.Clusters),
			page.Plain.Of(r.Revision), page.Plain.Of(r.Message),
		}
	})
}

func (f Fleet) noResources() string {
	if f.Namespace == "" {
		return "No resources. Create an App with `kubectl apply`, or a Bundle with `nave bundle`."
	}
	return fmt.Sprintf("No resources in the namespace %s. Create an App with `kubectl apply`, or see all namespaces with `nave status -A`.", f.Namespace)
}

func readiness(status metav1.ConditionStatus) (page.Tone, string) {
	switch status {
	case metav1.ConditionTrue:
		return page.Good, "Ready"
	case metav1.ConditionFalse:
		return page.Bad, "NotReady"
	}
	return page.Warning, "Unknown"
}

func cores(free corev1.ResourceList) string {
	cpu, known := free[corev1.ResourceCPU]
	if !known {
		return "-"
	}
	return roundDown(float64(cpu.MilliValue()) / 1000)
}

func memory(free corev1.ResourceList) string {
	bytes, known := free[corev1.ResourceMemory]
	if !known {
		return "-"
	}
	amount, units := bytes.AsApproximateFloat64()/(1<<20), []string{"MiB", "GiB", "TiB", "PiB"}
	for amount >= 1024 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return roundDown(amount) + " " + units[0]
}

// roundDown keeps one decimal, or two below 1. It rounds down so as never to show more free capacity than there is.
func roundDown(amount float64) string {
	scale := 10.0
	if amount < 1 {
		scale = 100
	}
	return strconv.FormatFloat(float64(int64(amount*scale+1e-9))/scale, 'f', -1, 64)
}
