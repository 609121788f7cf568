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
	return patchLease(ctx, hub, types.MergePatchType, coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Annotations: notes},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &h.identity, RenewTime: new(metav1.NowMicro())},
	})
}

// beatIfLast renews the Lease only if this process was the last to renew it. If not, the error has the reason Invalid.
func (h *Heart) beatIfLast(ctx context.Context, hub link.Connection) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	return patchLease(ctx, hub, types.JSONPatchType, []operation{
		{"test", "/spec/holderIdentity", h.identity},
		{"add", "/spec/renewTime", time.Now().UTC().Format(metav1.RFC3339Micro)},
		{"add", "/metadata/annotations/" + strings.ReplaceAll(enrol.AnnotationFault, "/", "~1"), h.health.fault()},
	})
}

func patchLease[T any](ctx context.Context, hub link.Connection, kind types.PatchType, patch T) error {
	// A patch is plain data, which always encodes.
	encoded, _ := json.Marshal(patch)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := enrol.LeaseKey(hub.Cluster)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return hub.Client.Patch(ctx, lease, client.RawPatch(kind, encoded))
}
