package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	// fieldManager differs from names.FieldManager, so that the agent's applies do not remove the label on the namespace `default`.
	fieldManager = "nave-install"

	establishTimeout = time.Minute
)

// Apply installs or upgrades the objects. It stops at the first failure, since each object needs those before it.
// It first finishes any deletion of an earlier installation.
func (m Manifests) Apply(ctx context.Context, cluster client.Client) error {
	if err := m.finishDeletion(ctx, cluster); err != nil {
		return err
	}
	if err := awaitNamespace(ctx, cluster, names.SystemNamespace); err != nil {
		return err
	}
	for _, object := range m {
		if err := kube.Apply(ctx, cluster, object, fieldManager); err != nil {
			return err
		}
		if IsCRD(object) {
			if err := awaitEstablished(ctx, cluster, object.GetName()); err != nil {
				return err
			}
		}
	}
	return nil
}

func awaitEstablished(ctx context.Context, cluster client.Reader, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, establishTimeout, true, func(ctx context.Context) (bool, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := cluster.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
			return false, err
		}
		if crd.DeletionTimestamp != nil {
			return false, errors.New("it is being deleted; try again once it is gone")
		}
		if apihelpers.IsCRDConditionFalse(&crd, apiextensionsv1.NamesAccepted) {
			return false, fmt.Errorf("its names are taken: %s", apihelpers.FindCRDCondition(&crd, apiextensionsv1.NamesAccepted).Message)
		}
		return apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established), nil
	})
	if err != nil {
		return fmt.Errorf("the CustomResourceDefinition %s is not established: %w", name, err)
	}
	return nil
}
