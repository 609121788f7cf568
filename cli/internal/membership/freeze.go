package membership

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Freeze keeps new revisions off a cluster.
type Freeze struct {
	Until  time.Time
	Reason string
}

// patch sets the annotations of a freeze, or removes them for nil.
func (f *Freeze) patch() client.Patch {
	var until, reason *string
	if f != nil {
		until, reason = new(f.Until.UTC().Format(time.RFC3339)), &f.Reason
	}
	return client.RawPatch(types.MergePatchType, text.JSON(map[string]map[string]map[string]*string{
		"metadata": {"annotations": {v1alpha1.AnnotationFrozenUntil: until, v1alpha1.AnnotationFrozenReason: reason}},
	}))
}

// SetFreeze sets the hub's freeze of a cluster, or lifts it for nil. It returns the hold that is then in force, if any.
func SetFreeze(ctx context.Context, hub *hubclient.Hub, name string, freeze *Freeze) (*hold.Hold, error) {
	cluster := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := hub.Patch(ctx, cluster, freeze.patch()); apierrors.IsNotFound(err) {
		return nil, hubclient.NoSuchCluster(name)
	} else if err != nil {
		return nil, fmt.Errorf("change the freeze of %s: %w", name, err)
	}
	return hold.Of(cluster).At(time.Now()), nil
}

// SetFreeze does the same with the freeze of the spoke's owner.
func (s *Spoke) SetFreeze(ctx context.Context, name string, freeze *Freeze) (*hold.Hold, error) {
	if err := s.checkIs(ctx, name, nil); err != nil {
		return nil, err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: names.SystemNamespace}}
	if err := s.Patch(ctx, namespace, freeze.patch()); err != nil {
		return nil, fmt.Errorf("annotate the spoke's namespace %s: %w", namespace.Name, err)
	}
	return hold.Rules{}.WithOwn(hold.Own(namespace.Annotations)).At(time.Now()), nil
}
