package clusterlist

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
)

// List is what `nave clusters` shows.
type List struct {
	// Namespace is the one that the clusters admit. It is absent for the whole fleet.
	Namespace string    `json:"namespace,omitempty"`
	Clusters  []Cluster `json:"clusters"`
	selector  string
}

// Cluster is what the author of a placement needs to know of a cluster.
type Cluster struct {
	Name            string                 `json:"name"`
	Ready           metav1.ConditionStatus `json:"ready"`
	Labels          map[string]string      `json:"labels,omitempty"`
	Cordoned        bool                   `json:"cordoned"`
	Taints          []v1alpha1.Taint       `json:"taints,omitempty"`
	RequireApproval bool                   `json:"requireApproval"`
	Windows         []v1alpha1.Window      `json:"windows,omitempty"`
	// OwnWindows are those that the spoke's owner has set, as the owner wrote them.
	OwnWindows string `json:"ownWindows,omitempty"`
	// Hold is set while the cluster takes no new revisions.
	Hold *overview.Hold `json:"hold,omitempty"`
}

func clusterOf(spoke *v1alpha1.SpokeCluster) Cluster {
	summary := overview.ClusterOf(spoke)
	cluster := Cluster{
		Name: spoke.Name, Ready: summary.Ready, Labels: spoke.Labels, Cordoned: summary.Cordoned, Taints: spoke.Spec.Taints,
		RequireApproval: spoke.Spec.RequireApproval, Windows: spoke.Spec.Windows, Hold: summary.Hold,
	}
	if own := spoke.Status.OwnHold; own != nil {
		cluster.OwnWindows = own.Windows
	}
	return cluster
}

// Page lays the list out.
func (l List) Page() *page.Page {
	p := &page.Page{}
	if heading := l.heading(); heading != "" {
		p.Line(page.Plain.Of(heading))
	}
	page.Table(p, l.Clusters, []string{"CLUSTER", "READY", "LABELS", "CORDONED", "TAINTS", "APPROVAL", "WINDOWS", "HELD"}, func(c Cluster) page.Row {
		return page.Row{
			page.Strong.Of(c.Name), c.readiness(), page.Plain.Of(labels.Set(c.Labels).String()), page.Warning.Of("yes").If(c.Cordoned),
			page.Plain.Of(c.taints()), page.Plain.Of("required").If(c.RequireApproval), page.Plain.Of(c.windows()),
			page.Warning.Of(strings.TrimPrefix(ptr.Deref(c.Hold, overview.Hold{}).Message, "is ")),
		}
	})
	return p
}

func (l List) heading() string {
	switch found := len(l.Clusters) > 0; {
	case found && l.Namespace == "":
		return ""
	case found:
		return "Clusters that admit the namespace " + l.Namespace + ":"
	case l.selector != "" && l.Namespace == "":
		return "No cluster matches " + l.selector + ". Leave out -l to see the clusters' labels."
	case l.selector != "":
		return "No cluster that admits the namespace " + l.Namespace + " matches " + l.selector + ". Leave out -l to see the clusters' labels."
	case l.Namespace == "":
		return "The fleet has no clusters. Add one with `nave join NAME --spoke-kubeconfig FILE`."
	}
	return "No cluster admits the namespace " + l.Namespace + ". The hub's administrator decides that, with each SpokeCluster's namespaceSelector."
}

func (c Cluster) readiness() page.Text {
	if c.Ready == metav1.ConditionTrue {
		return page.Good.Of(string(c.Ready))
	}
	return page.Bad.Of(string(c.Ready))
}

func (c Cluster) taints() string {
	var all []string
	for _, t := range c.Taints {
		all = append(all, (&corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}).ToString())
	}
	return strings.Join(all, ",")
}

func (c Cluster) windows() string {
	var all []string
	for _, w := range c.Windows {
		all = append(all, fmt.Sprintf("%s for %s (%s)", w.Cron, w.Duration.Duration, cmp.Or(w.TimeZone, "UTC")))
	}
	if c.OwnWindows != "" {
		all = append(all, "set by the spoke's owner")
	}
	return strings.Join(all, "; ")
}
