package tunnel

import (
	"io"
	"net"
	"path"
	"time"

	"github.com/hashicorp/yamux"
)

// The uplink is the connection that each agent keeps open to the gateway. Each of its streams is one call.

// MaxStreams bounds the calls that one cluster has open, apart from those with the verb API. Each may hold a window of 256 KiB at either end.
const MaxStreams = 256

// UplinkTokenLife is the lifetime of the token that opens a tunnel. The gateway takes none that was issued for longer.
const UplinkTokenLife = time.Hour

// UplinkPath is where a cluster's agent opens its tunnel.
func UplinkPath(cluster string) string {
	return path.Join("/v1/tunnels", cluster)
}

// CallingEnd returns the end of a tunnel that opens streams.
func CallingEnd(conn net.Conn) (*yamux.Session, error) {
	// A caller that closes a stream wants no more data. The reset after this time frees an answerer that is stuck in a write.
	return yamux.Client(conn, muxConfig(2*time.Second))
}

// AnsweringEnd returns the end of a tunnel that accepts them.
func AnsweringEnd(conn net.Conn) (*yamux.Session, error) {
	// A reset discards what the caller has not read yet.
	return yamux.Server(conn, muxConfig(lastReadTimeout))
}

// muxConfig resets a stream that is closed at this end, if the other end has not closed it after linger.
func muxConfig(linger time.Duration) *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.AcceptBacklog = MaxStreams
	// Together they bound how long a dead tunnel goes unnoticed.
	config.KeepAliveInterval, config.ConnectionWriteTimeout = AliveInterval, AliveInterval
	config.StreamCloseTimeout = linger
	return config
}
