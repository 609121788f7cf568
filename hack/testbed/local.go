package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/localcluster"
	"nave.dev/nave/hack/internal/process"
)

const hubTokenLife = 365 * 24 * time.Hour

// localProvider runs the clusters, and nave beside them, as processes.
type localProvider struct{ fleet *Fleet }

func (p localProvider) cluster(name string) localcluster.Cluster {
	idle := name != Hub && p.fleet.record.IdleSpokes
	return localcluster.Cluster{
		Name:          name,
		Dir:           p.fleet.statePath(name),
		LogDir:        filepath.Join(p.fleet.dir, logDir),
		Kubeconfig:    p.fleet.Kubeconfig(name),
		RunsPods:      !idle && (name != Hub || p.fleet.record.HubRunsPods),
		Idle:          idle,
		Durable:       p.fleet.record.Durable,
		APIServerArgs: p.fleet.record.APIServerArgs[name],
		Programs:      p.fleet.record.programsOf(name),
		Processes:     process.Group{Dir: p.fleet.statePath(name), Detach: p.fleet.record.Detach},
	}
}

func (p localProvider) create(ctx context.Context, name string) error {
	return p.cluster(name).Create(ctx)
}

func (p localProvider) running(_ context.Context, name string) bool { return p.cluster(name).Running() }

func (p localProvider) destroy(ctx context.Context, name string) error {
	return p.cluster(name).Processes.KillAll(ctx)
}

// prepareInstall also ends any nave from an earlier Up, which may be an older build.
func (p localProvider) prepareInstall(ctx context.Context, _ io.Writer) (initFlags, joinFlags []string, err error) {
	if err := inParallel(ctx, p.fleet.Clusters(), p.stopNave); err != nil {
		return nil, nil, err
	}
	return []string{"--no-deploy"}, []string{"--no-deploy"}, nil
}

func (p localProvider) startNave(ctx context.Context, name string) error {
	if p.fleet.record.Nave == "" {
		return errors.New("the fleet has no nave binary; set Options.Nave")
	}
	command, config, extra := "spoke", p.fleet.Kubeconfig(name), p.fleet.record.SpokeArgs
	if name == Hub {
		command, config, extra = "hub", p.fleet.statePath(hubAccount+".kubeconfig"), p.fleet.record.HubArgs
		extra = append([]string{"--gateway-bind-address=127.0.0.1:0"}, extra...)
		if err := p.ensureHubKubeconfig(ctx, config); err != nil {
			return err
		}
	}
	// Without an election, a restarted process need not wait for its predecessor's lease to run out.
	args := []string{command, "--kubeconfig", config, "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0"}
	return p.fleet.processes().Start(process.Spec{
		Name: naveProcess(name), Path: p.fleet.record.Nave, Args: slices.Concat(args, extra),
		Env: p.fleet.Environ(name), Dir: p.fleet.statePath(name), Log: p.fleet.LogFile(name),
	})
}

// ensureHubKubeconfig gives `nave hub` the rights that it has in a pod, and no more. It keeps a token that it has when
// the API server is away, so that a test can start the hub then.
func (p localProvider) ensureHubKubeconfig(ctx context.Context, path string) error {
	admin, err := kubeconfig.Read(p.fleet.Kubeconfig(Hub))
	if err != nil {
		return err
	}
	client, err := kubeconfig.Client(p.fleet.Kubeconfig(Hub))
	if err != nil {
		return err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(hubTokenLife.Seconds()))}}
	token, err := client.CoreV1().ServiceAccounts(naveNamespace).CreateToken(ctx, hubAccount, request, metav1.CreateOptions{})
	if err != nil {
		if _, statErr := os.Stat(path); statErr == nil {
			return nil
		}
		return fmt.Errorf("get a token of %s/%s, which `nave init` creates: %w", naveNamespace, hubAccount, err)
	}
	return kubeconfig.Write(path, kubeconfig.Access{Name: Hub, Cluster: admin.Cluster, User: &clientcmdapi.AuthInfo{Token: token.Status.Token}})
}

func (p localProvider) stopNave(ctx context.Context, name string) error {
	return p.fleet.processes().Kill(ctx, naveProcess(name))
}

func (p localProvider) naveLog(_ context.Context, name string) string {
	return process.Tail(p.fleet.LogFile(name))
}

func naveProcess(cluster string) string { return cluster + "-nave" }

// FreeAddress returns a loopback address that nothing listens on, and that no outgoing connection will take.
func FreeAddress(ctx context.Context) (string, error) {
	return localcluster.FreeAddress(ctx)
}
