// Package access decides what a user of the hub may do on a spoke. The gateway says who calls, and the agent enforces the
// decision, since Kubernetes' RBAC has no rule for "every kind but Secrets".
package access

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"nave.dev/nave/api/v1alpha1"
)

// Role is what the hub's RBAC has granted to a caller.
type Role string

// The roles. The values are on the wire.
const (
	// View reads one namespace, and Edit may also enter the pods of that namespace's resources.
	View Role = "view"
	Edit Role = "edit"
	// FleetViewer reads a whole cluster, and FleetAdmin may do anything there.
	FleetViewer Role = "nave-fleet-viewer"
	FleetAdmin  Role = "nave-fleet-admin"
)

// WholeCluster reports whether the role is not tied to a namespace.
func (r Role) WholeCluster() bool {
	return r == FleetViewer || r == FleetAdmin
}

// Caller is whom the gateway has authorized.
type Caller struct {
	Role Role `json:"role"`
	// Namespace is where View or Edit holds. If it is empty, the role holds for the pods of ClusterBundles only.
	Namespace string `json:"namespace,omitempty"`
	// Token is the ID of the caller's token. The hub's audit log shows it next to the user who requested the token.
	Token string `json:"token,omitempty"`
}

// Level is the most that a spoke's owner allows to any caller. It is the value of a flag.
type Level string

// The levels.
const (
	LevelAdmin Level = "admin"
	LevelView  Level = "view"
	LevelOff   Level = "off"
)

func (l *Level) String() string { return string(*l) }

// Type implements pflag.Value.
func (l *Level) Type() string { return "level" }

// Set implements pflag.Value.
func (l *Level) Set(value string) error {
	if !slices.Contains([]Level{LevelAdmin, LevelView, LevelOff}, Level(value)) {
		return errors.New("use admin, view or off")
	}
	*l = Level(value)
	return nil
}

// Allows returns an error unless a cluster at this level takes calls that need the other level.
func (l Level) Allows(needed Level) error {
	switch {
	case l == LevelAdmin || (l == LevelView && needed == LevelView):
		return nil
	case l == LevelView:
		return errors.New("the cluster's owner allows only reading through the hub, without Secrets: its agent runs with --remote-access=view")
	}
	return errors.New("the cluster's owner allows no access through the hub: its agent runs with --remote-access=off")
}

// publicPath matches discovery, the schemas and the health checks, which Kubernetes shows to every user. It leaves out /logs,
// /metrics and /debug.
var publicPath = regexp.MustCompile(`^/(api(/[^/]+)?|apis(/[^/]+){0,2}|openapi(/.*)?|version|healthz|livez|readyz)/?$`)

// readable lists the subresources that a reader gets. Any other might be a way in, as a GET of proxy or of a virtual
// machine's console is.
var readable = []string{"", "status", "scale", "log"}

// Permit returns nil if the caller may make a request on a cluster at some level, and otherwise says why not. If the request
// Enters a pod and the role is Edit, the pod also has to belong to one of the namespace's resources.
func (c Caller) Permit(r Request, level Level) error {
	needed := LevelView
	if r.refusalToReaders() != nil {
		needed = LevelAdmin
	}
	if err := c.permit(r); err != nil && level != LevelOff {
		return err
	}
	return level.Allows(needed)
}

func (c Caller) permit(r Request) error {
	inNamespace := c.Namespace != "" && r.Namespace == c.Namespace
	switch {
	case c.Role == FleetAdmin:
		return nil
	case c.Role != View && c.Role != Edit && c.Role != FleetViewer:
		return fmt.Errorf("this agent does not know the role %q; upgrade it with `nave join`", c.Role)
	case c.Role == Edit && r.Enters() && (inNamespace || c.Namespace == ""):
		return nil
	case r.refusalToReaders() != nil:
		return r.refusalToReaders()
	case c.Role == FleetViewer || inNamespace || r.Resource == "" || r.aboutSelf():
		return nil
	case r.Namespace == "":
		return fmt.Errorf("reading %s across the cluster needs the hub's role %s; for a namespaced kind, pass -n", r.Resource, FleetViewer)
	}
	return fmt.Errorf("reading the namespace %s needs the role view in that namespace on the hub, and work of that namespace on this cluster; "+
		"or else the hub's role %s", r.Namespace, FleetViewer)
}

const useAdmin = "the hub's role " + string(FleetAdmin) + ", and `nave proxy --admin`"

// refusalToReaders returns nil for a request that only reads, and reads no Secret.
func (r Request) refusalToReaders() error {
	switch {
	case r.Ambiguous:
		return errors.New("the path has an empty segment, . or .. in it, or does not fit the method")
	case r.Enters():
		return errors.New("entering a pod needs the role edit in its namespace on the hub, or else " + useAdmin)
	case r.Upgrade:
		return errors.New("upgrading this connection needs " + useAdmin)
	case r.aboutSelf():
		return nil
	case r.Resource == "selfsubjectrulesreviews":
		return errors.New("the cluster cannot list your rights, since nave limits them further; ask about one, as in `kubectl auth can-i list pods`")
	case r.Resource == "" && (!publicPath.MatchString(r.Path) || (r.Verb != "get" && r.Verb != "head")):
		return errors.New("this path needs " + useAdmin)
	case r.Resource == "":
		return nil
	case !slices.Contains([]string{"get", "list", "watch"}, r.Verb):
		return errors.New("writing to a spoke, even as a dry run, needs " + useAdmin)
	case (r.Group == "" || r.Group == "*") && (r.Resource == "secrets" || r.Resource == "*"):
		return errors.New("reading Secrets, such as Helm's records, needs " + useAdmin)
	case r.Group == v1alpha1.GroupVersion.Group && r.Resource == "assignments":
		return errors.New("reading Assignments, whose ledgers hold hashes of Secrets, needs " + useAdmin)
	case !slices.Contains(readable, r.Subresource):
		return fmt.Errorf("the subresource %s needs %s", r.Subresource, useAdmin)
	}
	return nil
}
