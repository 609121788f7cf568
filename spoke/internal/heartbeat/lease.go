package heartbeat

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/spoke/internal/link"
)

// beat renews the Lease, whoever held it.
func (h *Heart) beat(ctx context.Context, hub link.Connection) error {
	notes := hub.Notes()
	notes[enrol.AnnotationFault] = h.health.fault()
	patch, err := json.Marshal(coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Annotations: notes},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &h.identity, RenewTime: new(metav1.NowMicro())},
	})
	if err != nil {
		return err
	}
	return patchLease(ctx, hub, client.RawPatch(types.MergePatchType, patch))
}

// beatIfLast renews the Lease only if this process was the last to renew it. If not, the error has the reason Invalid.
func (h *Heart) beatIfLast(ctx context.Context, hub link.Connection) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	patch, err := json.Marshal([]operation{
		{"test", "/spec/holderIdentity", h.identity},
		{"add", "/spec/renewTime", time.Now().UTC().Format(metav1.RFC3339Micro)},
		{"add", "/metadata/annotations/" + strings.ReplaceAll(enrol.AnnotationFault, "/", "~1"), h.health.fault()},
	})
	if err != nil {
		return err
	}
	return patchLease(ctx, hub, client.RawPatch(types.JSONPatchType, patch))
}

func patchLease(ctx context.Context, hub link.Connection, patch client.Patch) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := enrol.LeaseKey(hub.Cluster)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return hub.Client.Patch(ctx, lease, patch)
}
