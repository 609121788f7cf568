package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// HubVersion returns the version that the hub has stated, or "": only a hub with a gateway states one.
func HubVersion(ctx context.Context, hub client.Reader) (string, error) {
	var notice corev1.ConfigMap
	err := hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: tunnel.Gateway}, &notice)
	return notice.Data[tunnel.KeyVersion], client.IgnoreNotFound(err)
}

// AgentVersion is the clusters whose agents have one version.
type AgentVersion struct {
	// Version is absent for agents that have never been heard.
	Version  string   `json:"version,omitempty"`
	Clusters []string `json:"clusters"`
}

// AgentVersions returns the versions that the agents reported last, the most common first.
func AgentVersions(ctx context.Context, hub client.Reader) ([]AgentVersion, error) {
	clusters, err := listClusters(ctx, hub)
	return byVersion(clusters), err
}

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
	hub, err := HubVersion(ctx, e.hub)
	if err != nil {
		return err
	}
	if hub == "" {
		check.add(Finding{
			Result: NotChecked, Reason: "HubVersionUnknown", Problem: "the hub has not stated its version, so agents are compared with this nave",
			Mend: "run a hub of this version, with its gateway",
		})
	} else if hub != names.Version {
		check.add(Finding{
			Result: Warning, Reason: "CommandDiffers", Problem: fmt.Sprintf("this nave is %s, and the hub %s", names.Version, hub),
			Mend: "use a nave of the hub's version, or upgrade the hub with `nave init --image IMAGE`",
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
