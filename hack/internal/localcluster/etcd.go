package localcluster

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"nave.dev/nave/hack/internal/process"
)

const (
	etcdRole process.Role = "etcd"

	// A socket in the cluster's private directory keeps other users out, as a port would not. Its path is relative
	// because a socket's may be only about a hundred bytes long.
	etcdSocket = "etcd.sock"
	etcdData   = "etcd"
)

func init() { etcdRole.Serve(runEtcd) }

// EtcdEndpoint is where a client in any directory reaches the cluster's etcd.
func (c Cluster) EtcdEndpoint() string { return "unix://" + filepath.Join(c.Dir, etcdSocket) }

// startEtcd waits for the socket, because an API server that finds none backs off for a second.
func (c Cluster) startEtcd(ctx context.Context) error {
	if err := c.Processes.StartRole(etcdRole, c.spec(etcd, "", strconv.FormatBool(c.Durable))); err != nil {
		return err
	}
	return c.Processes.Await(ctx, "etcd of "+c.Name, func(context.Context) error {
		_, err := os.Stat(filepath.Join(c.Dir, etcdSocket))
		return err
	})
}

// runEtcd serves a single member from the working directory. Its argument says whether it waits for the disk.
func runEtcd(args []string) error {
	// Two segments are allocated up front, and the default is 64 MB each.
	wal.SegmentSizeBytes = 8 << 20

	config := embed.NewConfig()
	config.Dir = etcdData
	config.LogLevel = "error"
	config.UnsafeNoFsync = !slices.Contains(args, "true")
	// The default commits ten times a second. Reads see a write before its commit, and a restart finds it in the log.
	config.BackendBatchInterval = time.Second
	// The largest benchmark writes more between two compactions than the default of 2 GiB holds.
	config.QuotaBackendBytes = 8 << 30
	config.EnableGRPCGateway = false
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Host: etcdSocket}}
	config.ListenPeerUrls = nil
	// A lone member still waits for an election.
	config.TickMs, config.ElectionMs = 50, 250

	server, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	return <-server.Err()
}
