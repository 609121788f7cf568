package testbed

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"

	"nave.dev/nave/hack/internal/localcluster"
)

// Provider is a way of making clusters.
type Provider string

const (
	// Local runs real control planes as processes on loopback, with simulated nodes. It needs no container engine.
	Local Provider = "local"
	// Kind runs each cluster in a container, with real pods, and nave as Deployments.
	Kind Provider = "kind"
	// Auto is the provider of the fleet that is in Options.Dir already; else Kind, where a container engine answers
	// and has or can pull the node image; else Local.
	Auto Provider = "auto"
)

const (
	// Hub is the name of the hub cluster.
	Hub = "hub"
	// MaxSpokes bounds a fleet, because every cluster takes about half a gigabyte of memory.
	MaxSpokes = 20
	// ManualLabel leaves it to the test to write the status of a Local pod or node on which it is "true". Such a
	// pod is still scheduled, and still goes away when it is deleted.
	ManualLabel = localcluster.ManualLabel
)

// Options describe a fleet.
type Options struct {
	// Provider defaults to Local.
	Provider Provider
	// Spokes is the number of spokes, from 0 to MaxSpokes.
	Spokes int
	// Dir holds the kubeconfigs, logs and state, and may hold other files too. The default is a new temporary directory.
	Dir string
	// NodeImage is the image of Kind's nodes. The default has the version of Kubernetes that nave is tested on.
	NodeImage string
	// Nave is the path of the nave binary. Only a Bare fleet can do without.
	Nave string
	// HubArgs and SpokeArgs are further flags for `nave hub` and `nave spoke` on the Local provider. They come last, so
	// they override the defaults, which turn off leader election, metrics and health probes.
	HubArgs, SpokeArgs []string
	// APIServerArgs are further flags for the API servers of the Local provider, by the name of the cluster, such as Hub
	// or "spoke-1". They come last, so they override the defaults. A path in them must be absolute.
	APIServerArgs map[string][]string
	// Bare makes only the clusters: no `nave init`, no `nave join` and no nave process.
	Bare bool
	// HubRunsPods gives a Local hub the nodes and controllers of a spoke, so that it can join itself.
	HubRunsPods bool
	// IdleSpokes makes Local spokes bare API servers: no nodes, and no controller but the one that aggregates roles.
	IdleSpokes bool
	// Durable makes the etcd of each Local cluster wait for the disk, as it does in production.
	Durable bool
	// Detach leaves the fleet running after this process has ended.
	Detach bool
	// Progress gets a line for each step. The default discards them.
	Progress io.Writer
}

// complete checks the options and fills in the defaults, apart from Dir.
func (o Options) complete() (Options, error) {
	if o.Provider == "" {
		o.Provider = Local
	}
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	var problems []error
	if o.Provider != Local && o.Provider != Kind && o.Provider != Auto {
		problems = append(problems, fmt.Errorf("there is no provider %q; use %s or %s", o.Provider, Kind, Local))
	}
	if o.Spokes < 0 || o.Spokes > MaxSpokes {
		problems = append(problems, fmt.Errorf("a fleet cannot have %d spokes; ask for up to %d", o.Spokes, MaxSpokes))
	}
	if o.Provider != Local && len(o.HubArgs)+len(o.SpokeArgs)+len(o.APIServerArgs) > 0 {
		problems = append(problems, errors.New("only the local provider takes HubArgs, SpokeArgs and APIServerArgs"))
	}
	for name := range o.APIServerArgs {
		if name != Hub && !slices.Contains(spokeNames(min(o.Spokes, MaxSpokes)), name) {
			problems = append(problems, fmt.Errorf("APIServerArgs names %q, which is no cluster of the fleet", name))
		}
	}
	if o.Nave != "" || !o.Bare {
		var err error
		o.Nave, err = findNave(o.Nave)
		problems = append(problems, err)
	}
	return o, errors.Join(problems...)
}

func findNave(path string) (string, error) {
	found, err := exec.LookPath(path)
	if err != nil {
		return "", fmt.Errorf("there is no nave binary at %q; build one with `make build`", path)
	}
	return filepath.Abs(found)
}
