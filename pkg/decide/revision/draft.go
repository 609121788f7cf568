package revision

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

// ReasonSecretsHeld means that a spoke runs an App with generated values that the hub may not have.
const ReasonSecretsHeld = "SecretsHeld"

// Draft is the revision that a resource's spec and sources make now, which may not be stored yet.
type Draft struct {
	// Revision is nil if the content is invalid.
	Revision *Revision
	// Problem says why the content is invalid. Beside a Revision, it names the sources that are gone, whose last snapshots are used.
	Problem *kinds.Problem
	// Sources is for status.observedSources. It is nil if not all sources could be read.
	Sources map[string]string
	// Generated has the resource's generated Secrets.
	Generated []Generated
	// Source is for a bundle's status.source. Fetching says that the draft has no Revision since the spec's source is yet to be fetched.
	Source   *v1alpha1.SourceStatus
	Fetching bool
	// Sampled says that the draft depends on the fleet, since its chart does not render without a cluster.
	Sampled bool
}

// Holding is an order that a cluster keeps running, and that this hub did not give, as after the hub was restored.
type Holding struct {
	Cluster string
	v1alpha1.HeldOrder
}

// Generated is a generated Secret as the hub has it.
type Generated struct {
	Name string
	// Copy is what the spokes call a copy with the hub's values.
	Copy string
	// Recovered names the copies whose values somebody has brought back, or given up.
	Recovered []string
}

// Recovered reads the annotation that `nave secrets recover` puts on a generated Secret.
func Recovered(secret metav1.Object) []string {
	return strings.FieldsFunc(secret.GetAnnotations()[v1alpha1.AnnotationRecovered], func(r rune) bool { return r == ',' })
}

// Endangers returns a Problem if replacing what a cluster holds could delete the last copy of generated values.
func (d Draft) Endangers(app v1alpha1.ResourceID, holding Holding) *kinds.Problem {
	// With sources that could not all be read, there is nothing to compare with.
	if d.Revision == nil && d.Sources == nil && (len(holding.Secrets) > 0 || (!holding.Described && app.Kind == assignment.KindApp)) {
		return d.Problem
	}
	for _, secret := range d.Generated {
		if !holding.Described && len(secret.Recovered) == 0 {
			return SecretsHeld(app, holding.Cluster, "may run other values of the generated Secret "+secret.Name+" than the hub has, so a resume does not overrule it")
		}
		if slices.ContainsFunc(holding.Secrets, func(name string) bool {
			return kinds.IsCopyOf(name, app.Name, secret.Name) && name != secret.Copy && !slices.Contains(secret.Recovered, name)
		}) {
			return SecretsHeld(app, holding.Cluster, "runs other values of the generated Secret "+secret.Name+" than the hub has, so a resume does not overrule it")
		}
	}
	return nil
}

// SecretsHeld returns the Problem with a cluster that has generated values, in some state, which the hub may lack.
func SecretsHeld(app v1alpha1.ResourceID, cluster, state string) *kinds.Problem {
	return &kinds.Problem{Reason: ReasonSecretsHeld, Message: fmt.Sprintf(
		"%s %s; to bring the running values back to the hub, run `nave secrets recover app/%s -n %s --cluster %[1]s`", cluster, state, app.Name, app.Namespace)}
}
