package heartbeat

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	kubeversion "k8s.io/apimachinery/pkg/version"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/link"
)

// versionInterval is how often to look for an upgrade of Kubernetes, which no watch announces.
const versionInterval = time.Minute

func (h *Heart) reportVersions(ctx context.Context, hub link.Connection) (err error) {
	h.every(ctx, versionInterval, func() bool {
		var kubernetes string
		if kubernetes, err = h.kubernetesVersion(ctx); err == nil {
			err = hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) {
				status.KubernetesVersion, status.AgentVersion = kubernetes, names.Version
			})
		}
		return err == nil
	})
	return err
}

func (h *Heart) kubernetesVersion(ctx context.Context) (string, error) {
	var info kubeversion.Info
	body, err := h.spoke.RESTClient().Get().AbsPath("/version").Timeout(requestTimeout).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		return "", fmt.Errorf("read this cluster's version: %w", err)
	}
	return info.GitVersion, nil
}
