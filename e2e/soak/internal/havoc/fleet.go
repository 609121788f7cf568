// Package havoc runs a fleet whose every link goes through a proxy, and makes things go wrong in it.
package havoc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/soak/internal/proxy"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

// UnknownAfter is the silence after which the hub gives a cluster up.
const UnknownAfter = 4 * time.Second

// Fleet is a hub and its spokes. Each of nave's processes is started again when it ends, as a kubelet would.
type Fleet struct {
	*rig.Fleet
	// Processes has the hub's first.
	Processes []*Process

	files   string
	stop    context.CancelFunc
	keepers sync.WaitGroup
	// restarting lets one API server be down at a time, since each start takes seconds of processor time.
	restarting sync.Mutex
}

// Up starts a Fleet that runs a nave binary. It does not wait for the spokes to be Ready.
func Up(ctx context.Context, nave string, spokes int) (*Fleet, error) {
	clusters, err := testbed.Up(ctx, testbed.Options{Spokes: spokes, Nave: nave, Bare: true})
	if err != nil {
		return nil, err
	}
	f := &Fleet{Fleet: &rig.Fleet{Fleet: clusters}}
	ctx, f.stop = context.WithCancel(ctx)
	if err := f.install(ctx); err != nil {
		return nil, errors.Join(err, f.Down(ctx))
	}
	return f, nil
}

func (f *Fleet) install(ctx context.Context) (err error) {
	if err := f.Connect(); err != nil {
		return err
	}
	if f.files, err = os.MkdirTemp("", "nave-soak-"); err != nil {
		return err
	}
	for _, cluster := range f.Clusters() {
		p := &Process{Cluster: cluster, fleet: f.Fleet.Fleet}
		f.Processes = append(f.Processes, p)
		if p.Own, err = f.link(p, cluster); err != nil {
			return err
		}
		if cluster == testbed.Hub {
			err = f.installHub(ctx, p)
		} else {
			err = f.installAgent(ctx, p)
		}
		if err != nil {
			return fmt.Errorf("install nave on %s: %w", cluster, err)
		}
		f.keepers.Go(func() { p.keepRunning(ctx) })
	}
	return nil
}

func (f *Fleet) link(from *Process, to string) (*proxy.Link, error) {
	config, err := f.RESTConfig(to)
	if err != nil {
		return nil, err
	}
	link, err := proxy.Open(fmt.Sprintf("the link from %s to the API server of %s", from, to), config)
	if err == nil {
		from.links = append(from.links, link)
	}
	return link, err
}

func (f *Fleet) installHub(ctx context.Context, p *Process) error {
	p.args = []string{"hub", "--unknown-after", UnknownAfter.String(), "--gateway-bind-address=127.0.0.1:0"}
	if err := f.nave(ctx, "init", "--no-deploy"); err != nil {
		return err
	}
	return f.giveKubeconfig(ctx, p, "nave-hub")
}

func (f *Fleet) installAgent(ctx context.Context, p *Process) (err error) {
	p.args = []string{"spoke", "--heartbeat-interval=500ms"}
	if p.ToHub, err = f.link(p, testbed.Hub); err != nil {
		return err
	}
	authority := filepath.Join(f.files, p.Cluster+".crt")
	if err := os.WriteFile(authority, p.ToHub.Authority(), 0o600); err != nil {
		return err
	}
	err = f.nave(ctx, "join", p.Cluster, "--no-deploy", "--spoke-kubeconfig", f.Kubeconfig(p.Cluster), "--hub-url", p.ToHub.URL(), "--hub-ca", authority)
	if err != nil {
		return err
	}
	return f.giveKubeconfig(ctx, p, "nave-spoke")
}

func (f *Fleet) nave(ctx context.Context, args ...string) error {
	if out, err := f.Nave(ctx, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("`nave %s`: %w: %s", args[0], err, out)
	}
	return nil
}

// giveKubeconfig lets a process reach its own cluster through its link, with the rights that it has in a pod.
func (f *Fleet) giveKubeconfig(ctx context.Context, p *Process, account string) error {
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * time.Hour / time.Second))}}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: account}}
	if err := f.Client(p.Cluster).SubResource("token").Create(ctx, owner, token, &client.SubResourceCreateOptions{}); err != nil {
		return err
	}
	path := filepath.Join(f.files, p.Cluster+".kubeconfig")
	// A successor would wait 15 s for a killed leader's Lease, and there is never a second process to keep out.
	p.args = append(p.args, "--kubeconfig", path, "--leader-elect=false", "--health-probe-bind-address=0")
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: account,
		Contexts:       map[string]*clientcmdapi.Context{account: {Cluster: account, AuthInfo: account}},
		Clusters:       map[string]*clientcmdapi.Cluster{account: {Server: p.Own.URL(), CertificateAuthorityData: p.Own.Authority()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account: {Token: token.Status.Token}},
	}, path)
}

// LastWrite returns the latest write that any of nave's processes has sent, and over which link.
func (f *Fleet) LastWrite() (last proxy.Write, over string) {
	for _, p := range f.Processes {
		for _, link := range p.links {
			if write := link.LastWrite(); write.At.After(last.At) {
				last, over = write, link.Name
			}
		}
	}
	return last, over
}

// Down removes the Fleet.
func (f *Fleet) Down(ctx context.Context) error {
	f.stop()
	f.keepers.Wait()
	err := errors.Join(f.Fleet.Down(ctx), os.RemoveAll(f.files))
	for _, p := range f.Processes {
		for _, link := range p.links {
			link.Close()
		}
	}
	return err
}
