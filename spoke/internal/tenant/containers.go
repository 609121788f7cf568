package tenant

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

// Container names a container, and the tenant with whose rights it is accessed. A ClusterBundle's has no tenant.
type Container struct {
	Tenant, Namespace, Pod, Name string
}

// Exec runs a command. If that ends with a code other than zero, the error is an exec.CodeExitError.
func (t Tenants) Exec(ctx context.Context, in Container, command []string, streams remotecommand.StreamOptions) error {
	request := t.coreFor("").RESTClient().Get().Namespace(in.Namespace).Resource("pods").Name(in.Pod).SubResource("exec").VersionedParams(&corev1.PodExecOptions{
		Container: in.Name, Command: command, TTY: streams.Tty, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil,
	}, scheme.ParameterCodec)
	config := rest.CopyConfig(t.Config)
	config.Impersonate = rest.ImpersonationConfig(t.identity(in.Tenant))
	// There is no fallback on SPDY, over which a broken connection looks like an exit code of zero.
	executor, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, request.URL().String())
	if err != nil {
		return err
	}
	// The executor would log each stream that a caller has cut short. It returns the errors that matter.
	return explain(executor.StreamWithContext(logr.NewContext(ctx, logr.Discard()), streams))
}

// Logs opens a container's log.
func (t Tenants) Logs(ctx context.Context, of Container, options corev1.PodLogOptions) (io.ReadCloser, error) {
	options.Container = of.Name
	log, err := t.coreFor(of.Tenant).Pods(of.Namespace).GetLogs(of.Pod, &options).Stream(ctx)
	return log, explain(err)
}

func explain(err error) error {
	if err != nil && strings.Contains(err.Error(), "no preferred addresses found") {
		return errors.New("the API server has no address for its node's kubelet; simulated nodes, such as the local demo's, run no containers")
	}
	return err
}
