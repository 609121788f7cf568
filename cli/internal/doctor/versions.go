package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// Versions is the output of `nave version`. What is not known is absent.
type Versions struct {
	Client ClientVersion `json:"client"`
	Hub    struct {
		Version string `json:"version"`
	} `json:"hub,omitzero"`
	Agents []AgentVersion `json:"agents,omitempty"`
}

// ClientVersion describes this binary.
type ClientVersion struct {
	Version   string `json:"version"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

// hubVersion returns the version that the hub has published, or "". Only a hub with a gateway publishes its version.
func hubVersion(ctx context.Context, hub client.Reader) (string, error) {
	var notice corev1.ConfigMap
	err := hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: tunnel.Gateway}, &notice)
	return notice.Data[tunnel.KeyVersion], client.IgnoreNotFound(err)
}

// AgentVersion lists the clusters whose agents have one version.
type AgentVersion struct {
	// Version is absent for agents that have never sent a heartbeat.
	Version  string   `json:"version,omitempty"`
	Clusters []string `json:"clusters"`
}

// ReadVersions returns the versions of the hub and the agents. With an error, it still returns those that it found.
func ReadVersions(ctx context.Context, hub *hubclient.Hub) (found Versions, err error) {
	found.Hub.Version, err = hubVersion(ctx, hub)
	if apierrors.IsForbidden(err) {
		// A user who may read nothing in nave-system can still learn the version by connecting to the gateway.
		var gateway remote.Gateway
		gateway, err = remote.ConnectToView(ctx, hub, hub.Namespace)
		found.Hub.Version = gateway.Version
	}
	if err != nil {
		return found, fmt.Errorf("the hub's version is not known: %w", err)
	}
	clusters, err := listClusters(ctx, hub)
	found.Agents = byVersion(clusters)
	switch {
	case err != nil:
		return found, fmt.Errorf("the agents' versions are not known: %w", err)
	case found.Hub.Version == "":
		return found, errors.New("the hub has not stated its version, which it does once it runs with a gateway")
	}
	return found, nil
}

// Page lays the versions out.
func (v Versions) Page() *page.Page {
	p := &page.Page{}
	line := func(label, version, detail string) {
		p.Line(page.Faint.F("%-8s", label), page.Strong.Of(version), page.Plain.Of(detail))
	}
	line("Client", v.Client.Version, fmt.Sprintf(" (%s, %s)", v.Client.GoVersion, v.Client.Platform))
	if v.Hub.Version != "" {
		line("Hub", v.Hub.Version, "")
	}
	label := "Agents"
	for _, agents := range v.Agents {
		line(label, cmp.Or(agents.Version, "unknown"), fmt.Sprintf(" on %s: %s", text.Count(len(agents.Clusters), "cluster"), text.List(agents.Clusters, 5)))
		label = ""
	}
	return p
}

// byVersion groups the clusters by the version that their agents reported last, with the most common version first.
func byVersion(clusters []v1alpha1.SpokeCluster) (all []AgentVersion) {
	for _, cluster := range clusters {
		i := slices.IndexFunc(all, func(known AgentVersion) bool { return known.Version == cluster.Status.AgentVersion })
		if i < 0 {
			i, all = len(all), append(all, AgentVersion{Version: cluster.Status.AgentVersion})
		}
		all[i].Clusters = append(all[i].Clusters, cluster.Name)
	}
	slices.SortStableFunc(all, func(a, b AgentVersion) int { return len(b.Clusters) - len(a.Clusters) })
	return all
}

func (e *examination) checkVersions(ctx context.Context, check *Check) error {
	hub, err := hubVersion(ctx, e.hub)
	if err != nil {
		return err
	}
	if hub == "" {
		check.add(Finding{
			Result: NotChecked, Reason: "HubVersionUnknown", Problem: "the hub has not stated its version, so agents are compared with this command",
			Mend: "run a hub of this version, with its gateway",
		})
	} else if hub != names.Version {
		check.add(Finding{
			Result: Warning, Reason: "CommandDiffers", Problem: fmt.Sprintf("this command is %s, and the hub is %s", names.Version, hub),
			Mend: "use the nave binary of the hub's version, or upgrade the hub with `nave init --image IMAGE`",
		})
	}
	clusters, err := e.clusters()
	for _, agents := range byVersion(clusters) {
		if want := cmp.Or(hub, names.Version); agents.Version != "" && agents.Version != want {
			check.add(Finding{
				Result: Warning, Reason: "AgentDiffers", Problem: fmt.Sprintf("the agent is %s, not %s", agents.Version, want),
				Mend: joinAgain + ", which gives it the hub's image",
			}, agents.Clusters...)
		}
	}
	return err
}
