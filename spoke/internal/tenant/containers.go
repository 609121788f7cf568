package tenant

import (
	"context"
	"errors"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Container names a container, and the tenant with whose rights it is accessed. A ClusterBundle's has no tenant.
type Container struct {
	Tenant, Namespace, Pod, Name string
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
