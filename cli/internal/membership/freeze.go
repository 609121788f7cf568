package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/kube"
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

// Frozen is how a cluster stands after a freeze was set or lifted.
type Frozen struct {
	// Was says that the annotations had a freeze in force before. Hold is what is in force now, if anything.
	Was  bool
	Hold *hold.Hold
}

// annotatedHold returns the hold that an object's annotations put in force now, or nil.
func annotatedHold(object client.Object) *hold.Hold {
	return hold.Rules{}.WithOwn(hold.Own(object.GetAnnotations())).At(time.Now())
}

// applyTo changes an object that was just read, and reports whether its annotations had a freeze in force.
func (f *Freeze) applyTo(ctx context.Context, cluster client.Writer, object client.Object) (was bool, err error) {
	was = annotatedHold(object).Freezes()
	return was, cluster.Patch(ctx, object, f.patch())
}

// SetFreeze sets the hub's freeze of a cluster, or lifts it for nil.
func SetFreeze(ctx context.Context, hub *hubclient.Hub, name string, freeze *Freeze) (Frozen, error) {
	cluster, err := findCluster(ctx, hub, name)
	if cluster == nil {
		return Frozen{}, cmp.Or(err, hubclient.NoSuchCluster(name))
	}
	if freeze != nil {
		if err := requireHubKeepsHolds(ctx, hub); err != nil {
			return Frozen{}, err
		}
	}
	was, err := freeze.applyTo(ctx, hub, cluster)
	if err != nil {
		return Frozen{}, fmt.Errorf("change the freeze of %s: %w", name, err)
	}
	return Frozen{Was: was, Hold: hold.Of(cluster).At(time.Now())}, nil
}

// SetFreeze does the same with the freeze of the spoke's owner.
func (s *Spoke) SetFreeze(ctx context.Context, name string, freeze *Freeze) (frozen Frozen, _ error) {
	if err := s.checkIs(ctx, name, nil); err != nil {
		return frozen, err
	}
	if freeze != nil {
		if err := s.requireAgentKeepsHolds(ctx, name); err != nil {
			return frozen, err
		}
	}
	namespace := &corev1.Namespace{}
	err := s.Get(ctx, client.ObjectKey{Name: names.SystemNamespace}, namespace)
	if err == nil {
		frozen.Was, err = freeze.applyTo(ctx, s, namespace)
	}
	if err != nil {
		return frozen, fmt.Errorf("annotate the spoke's namespace %s: %w", names.SystemNamespace, err)
	}
	frozen.Hold = annotatedHold(namespace)
	return frozen, nil
}

// requireHubKeepsHolds fails for a hub that would store a freeze and ignore it. Holds came in one release with the kind Approval.
func requireHubKeepsHolds(ctx context.Context, hub *hubclient.Hub) error {
	served, err := kube.Probe(ctx, hub.Config)
	if err == nil && !slices.Contains(served, "approvals") {
		return errors.New("the hub is too old to keep a freeze, so nothing was frozen; upgrade it with `nave init`")
	}
	return err
}

// requireAgentKeepsHolds does the same for an agent, by a field of that release in the CRD that is upgraded together with it.
func (s *Spoke) requireAgentKeepsHolds(ctx context.Context, name string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := s.Get(ctx, client.ObjectKey{Name: "assignments." + v1alpha1.GroupVersion.Group}, &crd); err != nil {
		return fmt.Errorf("find out which agent %s has: %w", name, err)
	}
	if _, has := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["trial"]; !has {
		return fmt.Errorf("the agent of %[1]s is too old to keep a freeze, so nothing was frozen; upgrade it with `nave join %[1]s --spoke-kubeconfig FILE`", name)
	}
	return nil
}
