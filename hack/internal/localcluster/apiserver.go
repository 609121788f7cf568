package localcluster

import (
	"context"
	_ "embed"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"nave.dev/nave/hack/internal/kubebin"
	"nave.dev/nave/hack/internal/kubeconfig"
)

const (
	loopback        = "127.0.0.1"
	auditPolicyFile = "audit-policy.yaml"

	// These ports are below the range that kernels give to outgoing connections, so none is taken by accident between
	// its choice and its use, or while an API server is stopped.
	firstPort, portCount = 10300, 19000
)

//go:embed audit-policy.yaml
var auditPolicy []byte

// StartAPIServer starts the API server, at the address in the cluster's kubeconfig, and waits until it is ready.
func (c Cluster) StartAPIServer(ctx context.Context) error {
	admin, err := kubeconfig.Read(c.Kubeconfig)
	if err != nil {
		return err
	}
	address, err := url.Parse(admin.Cluster.Server)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.Dir, auditPolicyFile), auditPolicy, 0o600); err != nil {
		return err
	}
	if err := c.Processes.Start(c.spec(apiServer, c.Programs[kubebin.APIServer], c.apiServerArgs(address.Port())...)); err != nil {
		return err
	}
	client, err := kubeconfig.Client(c.Kubeconfig)
	if err != nil {
		return err
	}
	return c.Processes.Await(ctx, "the API server of "+c.Name, func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// StopAPIServer kills the API server. The cluster's data stays.
func (c Cluster) StopAPIServer(ctx context.Context) error {
	return c.Processes.Kill(ctx, c.processName(apiServer))
}

// APIServerPID returns the ID of the API server's process.
func (c Cluster) APIServerPID() (int, error) {
	return c.Processes.PID(c.processName(apiServer))
}

// DrainAPIServer tells the API server to stop, as the first step of a rolling restart does.
func (c Cluster) DrainAPIServer() error {
	pid, err := c.APIServerPID()
	if err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGTERM)
}

func (c Cluster) apiServerArgs(port string) []string {
	return append([]string{
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + port,
		"--etcd-servers=unix://" + etcdSocket,
		"--tls-cert-file=" + servingCertFile,
		"--tls-private-key-file=" + servingKeyFile,
		"--client-ca-file=" + caFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + tokenKeyFile,
		"--service-account-signing-key-file=" + tokenKeyFile,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--allow-privileged",
		// A loopback address is not a valid endpoint.
		"--endpoint-reconciler-type=none",
		// Simulated nodes have no kubelet, and no address of this type, so exec and logs look up no name and dial nothing.
		"--kubelet-preferred-address-types=ExternalDNS",
		// No node lifecycle controller runs to lift the taint that this plug-in puts on new nodes.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--enable-priority-and-fairness=false",
		"--profiling=false",
		"--audit-policy-file=" + auditPolicyFile,
		"--audit-log-path=" + c.AuditLog(),
		// In megabytes. Rotation would lose lines from under a reader that counts them.
		"--audit-log-maxsize=100000",
	}, c.APIServerArgs...)
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	var config net.ListenConfig
	for range 100 {
		address := net.JoinHostPort(loopback, strconv.Itoa(firstPort+rand.IntN(portCount)))
		if listener, err := config.Listen(ctx, "tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", errors.New("found no free port on " + loopback + "; check that the loopback interface is up")
}
