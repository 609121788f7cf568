package tunnel

import (
	"io"
	"net"
	"path"
	"time"

	"github.com/hashicorp/yamux"
)

// The uplink is the connection that each agent keeps open to the gateway. Each of its streams is one call.

// MaxStreams bounds the calls that one cluster has open. Each may hold a window of 256 KiB at either end.
const MaxStreams = 256

// UplinkTokenLife is the lifetime of the token that opens a tunnel. The gateway takes none that was issued for longer.
const UplinkTokenLife = time.Hour

// UplinkPath is where a cluster's agent opens its tunnel.
func UplinkPath(cluster string) string {
	return path.Join("/v1/tunnels", cluster)
}

// GatewayEnd returns the end of a tunnel that opens streams.
func GatewayEnd(conn net.Conn) (*yamux.Session, error) {
	return yamux.Client(conn, muxConfig())
}

// AgentEnd returns the end of a tunnel that accepts them.
func AgentEnd(conn net.Conn) (*yamux.Session, error) {
	return yamux.Server(conn, muxConfig())
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.AcceptBacklog = MaxStreams
	// Together they bound how long a dead tunnel goes unnoticed.
	config.KeepAliveInterval, config.ConnectionWriteTimeout = AliveInterval, AliveInterval
	// Only a caller closes a stream, and then wants no more data. The reset after this timeout frees an agent stuck in a
	// write.
	config.StreamCloseTimeout = 2 * time.Second
	return config
}
