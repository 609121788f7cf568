package localcluster

import (
	"context"
	"os"
	"path/filepath"
)

// publishedFile holds what the controller manager puts into every namespace's kube-root-ca.crt.
const publishedFile = "published.crt"

// PublishAuthorities replaces that, and restarts the controller manager, which reads it only once.
func (c Cluster) PublishAuthorities(ctx context.Context, certificates []byte) error {
	if err := os.WriteFile(filepath.Join(c.Dir, publishedFile), certificates, 0o600); err != nil {
		return err
	}
	if err := c.Processes.Kill(ctx, c.processName(controllerManager)); err != nil {
		return err
	}
	return c.startControllerManager()
}
