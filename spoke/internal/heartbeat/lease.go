package heartbeat

import (
	"context"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/link"
)

// beat renews the Lease, whoever held it.
func (h *Heart) beat(ctx context.Context, hub link.Connection) error {
	notes := hub.Notes()
	notes[enrol.AnnotationFault] = h.health.fault()
	return patchLease(ctx, hub, kube.MergePatch(coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Annotations: notes},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &h.identity, RenewTime: new(metav1.NowMicro())},
	}))
}

// beatIfLast renews the Lease only if this process was the last to renew it. If not, the error has the reason Invalid.
func (h *Heart) beatIfLast(ctx context.Context, hub link.Connection) error {
	return patchLease(ctx, hub, kube.JSONPatch(
		kube.Test("/spec/holderIdentity", h.identity),
		kube.Set("/spec/renewTime", metav1.NowMicro()),
		kube.Set("/metadata/annotations/"+strings.ReplaceAll(enrol.AnnotationFault, "/", "~1"), h.health.fault()),
	))
}

func patchLease(ctx context.Context, hub link.Connection, patch client.Patch) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := enrol.LeaseKey(hub.Cluster)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return hub.Client.Patch(ctx, lease, patch)
}
