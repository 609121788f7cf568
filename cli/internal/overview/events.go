package overview

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// Events is all that `nave events` shows.
type Events struct {
	Events []tunnel.Event `json:"events"`
	// Incomplete names the clusters whose events may be missing.
	Incomplete []string `json:"incomplete,omitempty"`

	// Namespaces says that the objects may be in several namespaces.
	Namespaces bool `json:"-"`
}

// Page lays the events out.
func (list Events) Page() *page.Page {
	p := &page.Page{}
	if len(list.Events)+len(list.Incomplete) == 0 {
		p.Line(page.Plain.Of("No events. Kubernetes keeps them for an hour by default."))
	}
	age := func(at time.Time) string { return duration.HumanDuration(max(time.Since(at), 0)) }
	page.Table(p, list.Events, []string{"LAST SEEN", "CLUSTER", "TYPE", "REASON", "NAMESPACE", "OBJECT", "MESSAGE"}, func(event tunnel.Event) page.Row {
		seen, tone := age(event.Last), page.Plain
		if event.Count > 1 {
			seen += fmt.Sprintf(" (x%d over %s)", event.Count, age(event.First))
		}
		if event.Type == corev1.EventTypeWarning {
			tone = page.Warning
		}
		return page.Row{
			page.Plain.Of(seen), page.Plain.Of(cmp.Or(event.Cluster, "(hub)")), tone.Of(event.Type), tone.Of(event.Reason),
			page.Plain.Of(event.Object.Namespace).If(list.Namespaces), page.Strong.Of(strings.ToLower(event.Object.Kind) + "/" + event.Object.Name),
			page.Plain.Of(text.OneLine(event.Message)),
		}
	})
	return p
}
