// Package kindcluster runs a Kubernetes cluster of one node in a container, with kind.
package kindcluster

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"nave.dev/nave/hack/internal/process"
)

// Cluster names one kind cluster. It holds no state itself, so any process can make an equal value.
type Cluster struct {
	Engine Engine
	// Name is unique on the engine.
	Name string
	// Kubeconfig is the file that kind writes and edits, in place of the user's.
	Kubeconfig string
}

// Create starts the cluster, logging to logFile. After an error, the caller calls Delete.
func (c Cluster) Create(ctx context.Context, nodeImage, logFile string) error {
	log, err := process.OpenLog(logFile)
	if err != nil {
		return err
	}
	defer log.Close()

	created := make(chan error)
	go func() {
		created <- cluster.NewProvider(c.Engine.option(), cluster.ProviderWithLogger(logger{log})).Create(c.Name,
			cluster.CreateWithNodeImage(nodeImage), cluster.CreateWithKubeconfigPath(c.Kubeconfig))
	}()
	select {
	case err := <-created:
		return c.explain(err)
	case <-ctx.Done():
		c.abort(created)
		return ctx.Err()
	}
}

// abort makes a creation fail, which kind offers no way to cancel, by removing its node whenever that appears.
func (c Cluster) abort(created <-chan error) {
	for {
		_ = c.Delete()
		select {
		case <-created:
			return
		case <-time.After(time.Second):
		}
	}
}

// Delete removes the cluster. One that does not exist is no error.
func (c Cluster) Delete() error {
	return c.explain(c.kind().Delete(c.Name, c.Kubeconfig))
}

// LoadImage makes the images of an archive available to the cluster's pods.
func (c Cluster) LoadImage(archive []byte) error {
	nodes, err := c.kind().ListInternalNodes(c.Name)
	if err != nil {
		return c.explain(err)
	}
	for _, node := range nodes {
		if err := nodeutils.LoadImageArchive(node, bytes.NewReader(archive)); err != nil {
			return c.explain(err)
		}
	}
	return nil
}

// InternalURL is the API server's address as seen from the pods of other kind clusters.
func (c Cluster) InternalURL() string { return "https://" + c.node() + ":6443" }

// Running reports whether the node's container exists and has not stopped. A paused one counts as running.
func (c Cluster) Running(ctx context.Context) bool {
	state, err := c.Engine.run(ctx, "container", "inspect", "--format", "{{.State.Status}}", c.node())
	return err == nil && (state == "running" || state == "paused")
}

// Pause freezes every process of the cluster.
func (c Cluster) Pause(ctx context.Context) error {
	_, err := c.Engine.run(ctx, "pause", c.node())
	return err
}

// Unpause undoes Pause.
func (c Cluster) Unpause(ctx context.Context) error {
	_, err := c.Engine.run(ctx, "unpause", c.node())
	return err
}

func (c Cluster) node() string { return c.Name + "-control-plane" }

func (c Cluster) kind() *cluster.Provider { return cluster.NewProvider(c.Engine.option()) }

// explain adds the output of the command that failed, which kind leaves out of its errors' text.
func (c Cluster) explain(err error) error {
	if err == nil {
		return nil
	}
	if failed := kindexec.RunErrorForError(err); failed != nil {
		return fmt.Errorf("kind cluster %s: %w\n%s", c.Name, err, process.Quote(string(failed.Output)))
	}
	return fmt.Errorf("kind cluster %s: %w", c.Name, err)
}
