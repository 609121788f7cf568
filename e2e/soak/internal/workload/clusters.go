package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/soak/internal/dice"
)

// labelZone is "in" on the clusters that the resources which roam select.
const labelZone = "zone"

// standing is what an admin has made of a cluster.
type standing string

const (
	open     standing = "open"
	cordoned standing = "cordoned"
	drained  standing = "drained"
	unlisted standing = "unlisted"
)

// prepare makes what the resources need, and opens each cluster that is not open.
func (u *User) prepare(ctx context.Context) error {
	if len(u.clusters) == 0 {
		for _, object := range []client.Object{
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secret}, StringData: map[string]string{"key": "value"}},
		} {
			if err := u.hub().Create(ctx, object); err != nil {
				return err
			}
		}
	}
	for _, spoke := range u.fleet.Spokes() {
		if err := u.setStanding(ctx, spoke, open); err != nil {
			return err
		}
	}
	return nil
}

func (u *User) changeCluster(ctx context.Context) error {
	spoke, next := dice.Pick(u.random, u.fleet.Spokes()...), dice.Pick(u.random, cordoned, drained, unlisted)
	// With one cluster closed at a time, work has somewhere to go.
	for _, other := range u.fleet.Spokes() {
		if u.clusters[other] != open {
			return u.setStanding(ctx, other, open)
		}
	}
	return u.setStanding(ctx, spoke, next)
}

func (u *User) setStanding(ctx context.Context, spoke string, next standing) error {
	if u.clusters[spoke] == next {
		return nil
	}
	u.clusters[spoke] = next
	zone, taints := "in", "null"
	if next == unlisted {
		zone = "out"
	}
	if next == drained {
		taints = fmt.Sprintf(`[{"key":%q,"effect":"NoExecute"}]`, v1alpha1.TaintDrain)
	}
	return u.patch(ctx, v1alpha1.ResourceID{Kind: "SpokeCluster", Name: spoke},
		fmt.Sprintf(`{"metadata":{"labels":{%q:%q}},"spec":{"unschedulable":%t,"taints":%s}}`, labelZone, zone, next == cordoned, taints))
}
