package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/doctor"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// versionPatience is how long `nave version` waits for a hub, unless --request-timeout says otherwise.
const versionPatience = 3 * time.Second

// versions is the output of `nave version`. What is not known is absent.
type versions struct {
	Client clientVersion         `json:"client"`
	Hub    hubVersion            `json:"hub,omitzero"`
	Agents []doctor.AgentVersion `json:"agents,omitempty"`
}

type clientVersion struct {
	Version   string `json:"version"`
	GoVersion string `json:"goVersion"`
	Platform  string `json:"platform"`
}

type hubVersion struct {
	Version string `json:"version"`
}

func versionCommand(env *environment) *cobra.Command {
	var clientOnly bool
	var output format
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the versions of this command, the hub and the agents",
		Long: "Print the versions of this command, the hub and the agents.\n" +
			"If no hub answers, it says why on standard error, and the exit code is still 0.",
		Example: "  nave version\n  nave version --client -o json",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var found versions
			var lack error
			if !clientOnly {
				found, lack = fleetVersions(cmd.Context(), env)
			}
			found.Client = clientVersion{Version: names.Version, GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if err := cmp.Or(cmd.Context().Err(), output.print(env.Out, found)); err != nil {
				return err
			}
			if lack != nil {
				env.notef("note: %s", kube.Explain(lack))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&clientOnly, "client", false, "print only this command's version, and ask no hub")
	output.add(cmd.Flags())
	return cmd
}

// fleetVersions returns all that it could learn, and why that is not everything.
func fleetVersions(ctx context.Context, env *environment) (versions, error) {
	config, err := env.config()
	if err != nil {
		return versions{}, fmt.Errorf("no hub was asked: %s", kube.Explain(err))
	}
	patience := cmp.Or(config.Timeout, versionPatience)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := abandonable(ctx, func() (versions, error) { return askVersions(ctx, env) })
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the hub at %s gave no answer within %s; --request-timeout allows more", config.Host, patience)
	}
	return found, err
}

func askVersions(ctx context.Context, env *environment) (found versions, err error) {
	hub, err := env.hub(ctx)
	if err == nil {
		found.Hub.Version, err = doctor.HubVersion(ctx, hub)
	}
	if apierrors.IsForbidden(err) {
		found.Hub.Version, err = versionForTenant(ctx, env, hub)
	}
	if err != nil {
		return found, fmt.Errorf("the hub's version is not known: %w", err)
	}
	switch found.Agents, err = doctor.AgentVersions(ctx, hub); {
	case err != nil:
		return found, fmt.Errorf("the agents' versions are not known: %w", err)
	case found.Hub.Version == "":
		return found, errors.New("the hub has not stated its version, which it does once it runs with a gateway")
	}
	return found, nil
}

// versionForTenant asks as the gateway's other callers do, for a user who may read nothing in nave-system.
func versionForTenant(ctx context.Context, env *environment, hub client.Client) (string, error) {
	config, configErr := env.config()
	namespace, namespaceErr := env.namespace()
	if err := cmp.Or(configErr, namespaceErr); err != nil {
		return "", err
	}
	line, err := remote.Connect(ctx, config, hub, namespace, tunnel.ViewAccount, tunnel.ExecAccount)
	return line.Version, err
}

// Page lays the versions out.
func (v versions) Page() *page.Page {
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
