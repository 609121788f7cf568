package spokeapi

import (
	"context"
	"net/http"

	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
	streamspdy "k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/tunnel"
)

// PortDialer connects to the ports of a resource's pod, with the role edit in the resource's namespace.
func (c *Client) PortDialer(ctx context.Context, pod tunnel.Pod) (httpstream.Dialer, error) {
	l := c.link(client.ObjectKey{Namespace: tunnel.Scope(pod.Resource.Namespace), Name: tunnel.ExecAccount})
	if _, err := l.current(ctx); err != nil {
		return nil, err
	}
	upgrader, err := streamspdy.NewRoundTripperWithConfig(streamspdy.RoundTripperConfig{UpgradeTransport: tunnel.Transport(l.open), PingPeriod: tunnel.AliveInterval})
	if err != nil {
		return nil, err
	}
	address := Origin
	address.Path = tunnel.ClustersPath
	return spdy.NewDialerForStreaming(spdy.NewUpgraderForStreaming(upgrader), &http.Client{Transport: upgrader}, http.MethodPost,
		address.JoinPath(pod.Cluster, "api/v1/namespaces", pod.Namespace, "pods", pod.Name, "portforward")), nil
}
