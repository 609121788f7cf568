package heartbeat

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/link"
)

// versionInterval is how often to look for an upgrade of Kubernetes, which no watch announces.
const versionInterval = time.Minute

func (h *Heart) reportVersions(ctx context.Context, hub link.Connection) error {
	return wait.PollUntilContextCancel(ctx, versionInterval, true, func(ctx context.Context) (bool, error) {
		var kubernetes kubeversion.Info
		body, err := h.spoke.RESTClient().Get().AbsPath("/version").Timeout(requestTimeout).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &kubernetes)
		}
		if err != nil {
			return false, fmt.Errorf("read this cluster's version: %w", err)
		}
		return false, hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) {
			status.KubernetesVersion, status.AgentVersion = kubernetes.GitVersion, names.Version
		})
	})
}
