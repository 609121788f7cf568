// Package localcluster runs a Kubernetes cluster as plain processes on loopback: a real control plane, embedded etcd,
// and nodes that kwok simulates.
package localcluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"nave.dev/nave/hack/internal/kubebin"
	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/process"
)

// The parts of a cluster. Each has a log, and all but the audit log are processes.
const (
	etcd              = "etcd"
	apiServer         = "apiserver"
	controllerManager = "controller-manager"
	scheduler         = "scheduler"
	kwok              = "kwok"
	audit             = "audit"
)

// Cluster says where one cluster keeps its things. It holds no state itself, so any process can make an equal value.
type Cluster struct {
	Name string
	// Dir is for keys and data, and is the working directory of every process.
	Dir    string
	LogDir string
	// Kubeconfig is where Create writes the administrator's kubeconfig.
	Kubeconfig string
	// RunsPods gives the cluster nodes, a scheduler and the workload controllers.
	RunsPods bool
	// Idle leaves it no controller but the one that aggregates roles.
	Idle bool
	// Durable makes etcd wait for the disk.
	Durable bool
	// APIServerArgs come after the API server's other flags.
	APIServerArgs []string
	Programs      kubebin.Paths
	Processes     process.Group
}

// Create starts the cluster and waits until it can be used. After an error, the caller kills c.Processes.
func (c Cluster) Create(ctx context.Context) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	if err := c.writeCredentials(ctx); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	client, err := kubeconfig.Client(c.Kubeconfig)
	if err != nil {
		return err
	}
	if err := c.startControllerManager(); err != nil {
		return err
	}
	if c.RunsPods {
		if err := c.startNodes(ctx, client); err != nil {
			return err
		}
	}
	return c.Processes.Await(ctx, "the controllers of "+c.Name, func(ctx context.Context) error {
		return c.bootstrapped(ctx, client)
	})
}

// bootstrapped returns nil once the controllers have made what a new cluster's first user needs.
func (c Cluster) bootstrapped(ctx context.Context, client kubernetes.Interface) error {
	if _, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil && !c.Idle {
		return err
	}
	admin, err := client.RbacV1().ClusterRoles().Get(ctx, "admin", metav1.GetOptions{})
	if err != nil {
		return err
	}
	// Reading pods is the last right to arrive: it goes through view and edit.
	for _, rule := range admin.Rules {
		if slices.Contains(rule.Resources, "pods") && slices.Contains(rule.Verbs, "list") {
			return nil
		}
	}
	return errors.New("the admin role is not aggregated yet")
}

// Running reports whether every process of the cluster runs.
func (c Cluster) Running() bool {
	for _, part := range c.parts() {
		if !c.Processes.Running(c.processName(part)) {
			return false
		}
	}
	return true
}

// AuditLog is the file in which the API server records each write request.
func (c Cluster) AuditLog() string { return c.log(audit) }

// Logs lists every file that the cluster writes in LogDir.
func (c Cluster) Logs() []string {
	logs := []string{c.AuditLog()}
	for _, part := range c.parts() {
		logs = append(logs, c.log(part))
	}
	return logs
}

func (c Cluster) parts() []string {
	if c.RunsPods {
		return []string{etcd, apiServer, controllerManager, scheduler, kwok}
	}
	return []string{etcd, apiServer, controllerManager}
}

func (c Cluster) processName(part string) string { return c.Name + "-" + part }

func (c Cluster) log(part string) string {
	return filepath.Join(c.LogDir, c.processName(part)+".log")
}

func (c Cluster) spec(part, path string, args ...string) process.Spec {
	// Collecting garbage half as often takes a good part off start-up, which is bound by CPU.
	// A webhook's Service has a name that no proxy of the machine can reach.
	env := append(os.Environ(), "GOGC=200", "NO_PROXY=*")
	if testing.Testing() {
		// Tests run more of these processes than there are cores. With one thread, an idle cluster uses a third less CPU.
		env = append(env, "GOMAXPROCS=1")
	}
	return process.Spec{Name: c.processName(part), Path: path, Args: args, Dir: c.Dir, Log: c.log(part), Env: env}
}
