// Package profiles publishes each SpokeCluster as a ClusterProfile of SIG-Multicluster, while the hub has that CRD.
package profiles

import (
	"context"
	"fmt"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

type publisher struct {
	clusters client.Reader
	hub      dynamic.Interface
	// served is nil while the hub does not serve the ClusterProfile CRD.
	served atomic.Pointer[servedProfiles]
}

// Setup adds the publisher to the manager that runs while this process leads.
func Setup(mgr manager.Manager) error {
	hub, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	p := &publisher{clusters: mgr.GetCache(), hub: hub}
	return builder.ControllerManagedBy(mgr).Named("profile").
		WithOptions(controller.Options{RateLimiter: pace.RetryLimiter[reconcile.Request]()}).
		For(&v1alpha1.SpokeCluster{}).
		WatchesRawSource(source.Func(p.followCRD)).
		Complete(p)
}

func (p *publisher) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	served := p.served.Load()
	if served == nil {
		return reconcile.Result{}, nil
	}
	have, err := served.get(request.Name)
	if err != nil || have.UID != "" && have.Spec.ClusterManager.Name != managerName {
		return reconcile.Result{}, err
	}
	var cluster v1alpha1.SpokeCluster
	err = p.clusters.Get(ctx, request.NamespacedName, &cluster)
	switch {
	case err == nil:
		err = served.publish(ctx, have, profileOf(&cluster))
	case apierrors.IsNotFound(err) && have.UID != "":
		err = served.profiles.Delete(ctx, have.Name, *metav1.NewPreconditionDeleteOptions(string(have.UID)))
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// publish applies only nave's own fields, so that an admin can add the fields for access to a cluster, which the hub lacks.
func (s *servedProfiles) publish(ctx context.Context, have, want *inventory.ClusterProfile) error {
	want.APIVersion, want.Kind = s.apiVersion, inventory.ClusterProfileKind
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(want)
	if err != nil {
		return err
	}
	manifest, options := &unstructured.Unstructured{Object: content}, metav1.ApplyOptions{FieldManager: names.FieldManager, Force: true}
	if !holdsObject(have, want) {
		if _, err := s.profiles.Apply(ctx, want.Name, manifest, options); err != nil {
			return fmt.Errorf("apply the ClusterProfile: %w", err)
		}
	}
	if len(want.Status.Conditions) > 0 && !holdsStatus(have.Status, want.Status) {
		if _, err := s.profiles.ApplyStatus(ctx, want.Name, manifest, options); err != nil {
			return fmt.Errorf("apply the ClusterProfile's status: %w", err)
		}
	}
	return nil
}
