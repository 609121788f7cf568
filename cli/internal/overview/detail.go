package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/text"
)

// Detail is all that `nave status KIND/NAME` shows.
type Detail struct {
	Headline `json:",inline"`

	Conditions     []metav1.Condition         `json:"conditions,omitempty"`
	Placement      string                     `json:"placement,omitempty"`
	Source         *v1alpha1.SourceStatus     `json:"source,omitempty"`
	Clusters       []v1alpha1.ClusterStatus   `json:"clusters,omitempty"`
	FormerClusters []v1alpha1.FormerCluster   `json:"formerClusters,omitempty"`
	Components     []v1alpha1.ComponentStatus `json:"components,omitempty"`
	DNS            []v1alpha1.DNSStatus       `json:"dns,omitempty"`
	Objects        []v1alpha1.ObjectStatus    `json:"objects,omitempty"`
	Fields         []v1alpha1.FieldValue      `json:"fields,omitempty"`
	Workers        []v1alpha1.ClusterWorkers  `json:"workers,omitempty"`
	Rollout        *v1alpha1.RolloutStatus    `json:"rollout,omitempty"`
	Holds          []v1alpha1.Hold            `json:"holds,omitempty"`
	Approvals      []v1alpha1.ApprovalRecord  `json:"approvals,omitempty"`
}

// DetailOf collects what a resource's status says.
func DetailOf(r kinds.Resource) Detail {
	status := r.Status()
	d := Detail{
		Headline: HeadlineOf(r), Conditions: status.Conditions, Placement: status.Placement, Clusters: status.Clusters,
		FormerClusters: status.FormerClusters, DNS: status.DNS, Rollout: status.Rollout, Holds: status.Holds, Approvals: status.Approvals,
	}
	switch object := r.Object().(type) {
	case *v1alpha1.App:
		d.Components = object.Status.Components
	case *v1alpha1.WorkerPool:
		d.Workers = object.Status.Workers
	}
	if bundle := kinds.BundleStatus(r); bundle != nil {
		d.Source, d.Objects, d.Fields = bundle.Source, bundle.Objects, bundle.Fields
	}
	return d
}

// Page lays the resource out.
func (d Detail) Page() *page.Page {
	p := &page.Page{}
	d.writeHead(p)
	WriteShares(p, d.Clusters, d.Summary)
	WriteFormerClusters(p, d.FormerClusters)
	d.writeComponents(p)
	d.writeEndpoints(p)
	d.writeNames(p)
	d.writeWorkers(p)
	d.writeObjects(p)
	d.writeFields(p)
	d.writeStages(p)
	d.writeGates(p)
	return p
}

func (d Detail) writeHead(p *page.Page) {
	fact := func(label string, value ...page.Text) {
		p.Line(append([]page.Text{page.Faint.F("%-11s", label)}, value...)...)
	}
	p.Line(page.Strong.Of(Reference(d.ResourceID)), page.Plain.Of(prefixed(" in the namespace ", d.Namespace)))
	fact("Status", d.verdict(), page.Plain.Of(prefixed(": ", d.Message)))
	if d.Stale {
		fact("", page.Warning.F("This describes generation %d; the hub has not reported on generation %d yet.", d.ObservedGeneration, d.Generation))
	}
	if d.Revision != "" {
		fact("Revision", page.Plain.F("%s, on %d of %s", d.Revision, d.Summary.Updated, text.Count(int(d.Summary.Clusters), "cluster")))
	}
	if d.Source != nil && d.Source.Version != "" {
		fact("Source", page.Plain.F("%s, %s", d.Source.Version, d.Source.Digest))
	}
	if d.Placement != "" {
		fact("Placement", page.Plain.Of(d.Placement))
	}
	if d.Rollout != nil && (len(d.Rollout.Stages) > 0 || d.Rollout.Phase != v1alpha1.RolloutComplete) {
		fact("Rollout", page.Plain.Of(string(d.Rollout.Phase)+prefixed(": ", d.Rollout.Message)))
	}
}

// WriteShares adds the table of a resource's clusters.
func WriteShares(p *page.Page, clusters []v1alpha1.ClusterStatus, summary v1alpha1.Summary) {
	counted := slices.ContainsFunc(clusters, func(c v1alpha1.ClusterStatus) bool { return c.Replicas > 0 })
	page.Table(p, clusters, []string{"CLUSTER", "STATUS", "REPLICAS", "REVISION", "MESSAGE"}, func(c v1alpha1.ClusterStatus) page.Row {
		replicas := page.Plain.F("%d/%d", c.ReadyReplicas, c.Replicas).If(counted)
		tone, word := readiness(c.Ready)
		return page.Row{page.Strong.Of(c.Name), tone.Of(word), replicas, page.Plain.Of(c.Revision), page.Plain.Of(c.Message)}
	})
	if more := int(summary.Clusters) - len(clusters); more > 0 {
		p.Line(page.Faint.F("and %d more; the unhealthy are listed first", more))
	}
}

// WriteFormerClusters adds the table of the clusters that a resource has left, and that still have some of its objects.
func WriteFormerClusters(p *page.Page, clusters []v1alpha1.FormerCluster) {
	page.Table(p, clusters, []string{"FORMER CLUSTER", "WHAT IS LEFT"}, func(c v1alpha1.FormerCluster) page.Row {
		tone := page.Warning
		if c.Removed {
			tone = page.Plain
		}
		return page.Row{page.Strong.Of(c.Name), tone.Of(c.Message)}
	})
}

func (d Detail) writeComponents(p *page.Page) {
	page.Table(p, d.Components, []string{"COMPONENT", "STATUS", "REPLICAS", "MESSAGE"}, func(c v1alpha1.ComponentStatus) page.Row {
		tone, word := readiness(c.Ready)
		return page.Row{
			page.Strong.Of(c.Name), tone.Of(word), page.Plain.F("%d/%d", c.ReadyReplicas, c.Replicas), page.Plain.Of(c.Message),
		}
	})
}

// writeEndpoints gives one row to the clusters on which a Service looks the same.
func (d Detail) writeEndpoints(p *page.Page) {
	type address struct{ component, inside, external string }
	var distinct []address
	clusters := map[address][]string{}
	for _, c := range d.Components {
		for _, e := range c.Endpoints {
			a := address{c.Name, e.Host + prefixed(":", ports(e.Ports)), strings.Join(e.External, ", ")}
			if clusters[a] == nil {
				distinct = append(distinct, a)
			}
			clusters[a] = append(clusters[a], e.Cluster)
		}
	}
	page.Table(p, distinct, []string{"SERVICE", "ENDPOINT", "EXTERNAL", "CLUSTERS"}, func(a address) page.Row {
		return page.Row{
			page.Strong.Of(a.component), page.Plain.Of(a.inside), page.Plain.Of(a.external), page.Plain.Of(text.List(clusters[a], 6)),
		}
	})
}

func (d Detail) writeNames(p *page.Page) {
	page.Table(p, d.DNS, []string{"HOSTNAME", "POINTS AT", "MESSAGE"}, func(name v1alpha1.DNSStatus) page.Row {
		return page.Row{page.Strong.Of(name.Hostname), page.Plain.Of(text.List(name.Clusters, 6)), page.Plain.Of(name.Message)}
	})
}

func ports(all []v1alpha1.EndpointPort) string {
	var each []string
	for _, port := range all {
		one := fmt.Sprint(port.Port)
		if port.NodePort != 0 {
			one += fmt.Sprintf(" (node port %d)", port.NodePort)
		}
		each = append(each, one)
	}
	return strings.Join(each, ",")
}

func (d Detail) writeObjects(p *page.Page) {
	tones := map[v1alpha1.Health]page.Tone{v1alpha1.HealthHealthy: page.Good, v1alpha1.HealthFailed: page.Bad}
	page.Table(p, d.Objects, []string{"OBJECT", "NAMESPACE", "CLUSTER", "HEALTH", "DRIFT", "MESSAGE"}, func(o v1alpha1.ObjectStatus) page.Row {
		tone := cmp.Or(tones[o.Health], page.Warning)
		return page.Row{
			page.Strong.F("%s/%s", o.Kind, o.Name), page.Plain.Of(o.Namespace), page.Plain.Of(o.Cluster), tone.Of(string(o.Health)),
			page.Warning.Of(text.List(o.Drift, 3)), page.Plain.Of(o.Message),
		}
	})
}

func (d Detail) writeFields(p *page.Page) {
	page.Table(p, d.Fields, []string{"FIELD", "CLUSTER", "OBJECT", "VALUE"}, func(f v1alpha1.FieldValue) page.Row {
		return page.Row{page.Strong.Of(f.Name), page.Plain.Of(f.Cluster), page.Plain.Of(f.Object), page.Plain.Of(f.Value)}
	})
}

func (d Detail) writeStages(p *page.Page) {
	if d.Rollout == nil {
		return
	}
	tones := map[v1alpha1.StagePhase]page.Tone{
		v1alpha1.StageComplete: page.Good, v1alpha1.StageFailed: page.Bad, v1alpha1.StageAwaitingApproval: page.Warning,
		v1alpha1.StagePending: page.Faint,
	}
	page.Table(p, d.Rollout.Stages, []string{"STAGE", "PHASE", "UPDATED", "READY", "MESSAGE"}, func(s v1alpha1.StageStatus) page.Row {
		return page.Row{
			page.Strong.Of(s.Name), tones[s.Phase].Of(string(s.Phase)), page.Plain.F("%d/%d", s.Updated, s.Clusters),
			page.Plain.F("%d/%d", s.Ready, s.Clusters), page.Plain.Of(s.Message),
		}
	})
}

func (d Detail) writeGates(p *page.Page) {
	page.Table(p, d.Holds, []string{"HELD FOR", "REVISION", "REASON", "MESSAGE"}, func(h v1alpha1.Hold) page.Row {
		return page.Row{page.Strong.Of(text.List(h.Clusters, 6)), page.Plain.Of(h.Revision), page.Warning.Of(string(h.Reason)), page.Plain.Of("the cluster " + h.Message)}
	})
	page.Table(p, d.Approvals, []string{"APPROVED FOR", "REVISION", "BY"}, func(a v1alpha1.ApprovalRecord) page.Row {
		return page.Row{page.Strong.Of(cmp.Or(prefixed("stage ", a.Stage), text.List(a.Clusters, 6))), page.Plain.Of(a.Revision), page.Plain.Of(cmp.Or(a.By, "(unnamed)"))}
	})
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
