package rig

import (
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
)

// Of picks the pods of a component.
func Of(component string) client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelComponent: component}
}

// OfApp picks the pods of an App.
func OfApp(app string) client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelApp: app}
}

// Replicas checks how many replicas a Deployment asks for.
func Replicas(want int32) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		return Expect(*d.Spec.Replicas == want, "want %d replicas of %s, got %d", want, d.Name, *d.Spec.Replicas)
	}
}

// Image checks what a Deployment's first container runs.
func Image(want string) func(*appsv1.Deployment) error {
	return func(d *appsv1.Deployment) error {
		got := d.Spec.Template.Spec.Containers[0].Image
		return Expect(got == want, "want %s to run %s, got %s", d.Name, want, got)
	}
}

// Untouched fails unless a Deployment is the very one that was read before, with the same spec.
func (s Scene) Untouched(before *appsv1.Deployment) {
	s.T.Helper()
	after := Get[appsv1.Deployment](s, before.Name)
	Must(s.T, Expect(after.UID == before.UID && after.Generation == before.Generation && after.DeletionTimestamp == nil,
		"want %s untouched on %s, got generation %d of %s after %d of %s",
		before.Name, s.Cluster, after.Generation, after.UID, before.Generation, before.UID))
}

// Shares returns the replicas that a Deployment asks for on each spoke from spoke-1 up, with zero where it is absent.
func (s Scene) Shares(deployment string) (shares []int32) {
	s.T.Helper()
	for _, spoke := range s.Fleet.Spokes() {
		found := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32)}}
		Must(s.T, client.IgnoreNotFound(s.On(spoke).Fetch(deployment, found)))
		shares = append(shares, *found.Spec.Replicas)
	}
	return shares
}

// AwaitShares waits until a Deployment has those shares.
func (s Scene) AwaitShares(deployment string, want ...int32) {
	s.T.Helper()
	Eventually(s.T, func() error { return Equal(want, s.Shares(deployment)) })
}
