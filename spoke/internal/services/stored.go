package services

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

func (e *Exchange) storedObject(ctx context.Context, name string) (stored *corev1.ConfigMap, err error) {
	err = get(ctx, e.cache, client.ObjectKey{Namespace: names.SystemNamespace, Name: assignment.StoredLinkPrefix + name}, &stored)
	return stored, err
}

// stored returns the spoke's copy of a link, or nil.
func (e *Exchange) stored(ctx context.Context, name string) (*assignment.StoredLink, error) {
	object, err := e.storedObject(ctx, name)
	if object == nil {
		return nil, err
	}
	return assignment.ReadLink(object), nil
}

// accept brings the copy of a link up to date, and returns it. A link that is missing, or that lacks an import, is no order to
// delete one: the hub may be new, and may not have heard from the exporters yet.
func (e *Exchange) accept(ctx context.Context, name string, box *mailbox, link *v1alpha1.ServiceLink) (*assignment.StoredLink, error) {
	stored, err := e.stored(ctx, name)
	if err != nil || (stored == nil && link == nil) {
		return nil, err
	}
	var next assignment.StoredLink
	if link == nil {
		next = *stored
	} else {
		next = assignment.StoredLink{Cluster: box.hub.Cluster, ServiceLinkSpec: link.Spec}
		if next.Import == nil && !next.Unimport && stored != nil {
			next.Import = stored.Import
		}
	}
	if index := box.index(); link == nil && index != nil && !index.Spec.Exposed {
		next.Network, next.Export = nil, nil
	}
	next.Confirm = false
	if (stored != nil || next.Matters()) && !equality.Semantic.DeepEqual(stored, &next) {
		if err := kube.Apply(ctx, e.spoke, next.ConfigMap(name), names.FieldManager); err != nil {
			return nil, fmt.Errorf("store the link: %w", err)
		}
	}
	return &next, nil
}

// forget deletes the copy of a link, once all that it ordered is gone.
func (e *Exchange) forget(ctx context.Context, name string) error {
	object, err := e.storedObject(ctx, name)
	if object == nil {
		return err
	}
	return kube.Delete(ctx, e.spoke, object.DeepCopy())
}
