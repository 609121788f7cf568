// Package guardrails_test holds tenants to quotas, freezes, approvals and metric checks, on real API servers with simulated nodes.
// The tests that stop a process or change a cluster run one at a time, and the others in parallel after them.
package guardrails_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// The fleet. Only eu has tier=canary.
const (
	eu = "spoke-1"
	us = "spoke-2"
	ap = "spoke-3"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	front := httptest.NewServer(&prometheusFront)
	defer front.Close()
	options := rig.Brisk(3)
	options.SpokeArgs = append(options.SpokeArgs, "--prometheus-url", front.URL+"/{namespace}")
	rig.Main(m, options, &fleet)
}

// shop returns an App whose Deployment is shop-web.
func shop(placement, image string, replicas int, spec ...string) string {
	return flow.App("shop", placement, append(spec, flow.Components(flow.Component("web", fmt.Sprint("replicas: ", replicas), flow.Pods(image))))...)
}

// images returns what shop-web runs on each cluster, as in "web:1 - web:2".
func images(s rig.Scene) string {
	s.T.Helper()
	var all []string
	for _, spoke := range fleet.Spokes() {
		found := &appsv1.Deployment{}
		rig.Must(s.T, client.IgnoreNotFound(s.On(spoke).Fetch("shop-web", found)))
		all = append(all, append(found.Spec.Template.Spec.Containers, corev1.Container{Image: "-"})[0].Image)
	}
	return strings.Join(all, " ")
}

func awaitImages(s rig.Scene, want string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error { return rig.Equal(want, images(s)) })
}

// awaitHeld waits until the App shop waits for nothing but a hold, and then checks what the clusters run.
func awaitHeld(s rig.Scene, running string, words ...string) *v1alpha1.FleetStatus {
	s.T.Helper()
	status := s.AwaitNotReady("app/shop", words...)
	awaitImages(s, running)
	s.AwaitHeartbeats(us, 2)
	rig.Must(s.T, rig.Equal(running, images(s)))
	return status
}

// configure merges fields into a SpokeCluster's spec until the test ends.
func configure(s rig.Scene, cluster, spec string) {
	s.T.Helper()
	s.ResetAtEnd(cluster)
	patched := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: cluster}}
	s.Patch(patched, `{"spec": `+spec+`}`)
	rig.Await(s, cluster, func(seen *v1alpha1.SpokeCluster) error {
		return rig.Equal(patched.Generation, seen.Status.ObservedGeneration)
	})
}

// thawAtEnd removes the holds of both the hub and the owner when the test ends.
func thawAtEnd(s rig.Scene, cluster string) {
	s.T.Cleanup(func() {
		thaw := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"nave.dev/frozen-until": null, "nave.dev/windows": null}}}`))
		ctx := context.WithoutCancel(s.T.Context())
		rig.Must(s.T, fleet.Client(testbed.Hub).Patch(ctx, &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: cluster}}, thaw),
			fleet.Client(cluster).Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "nave-system"}}, thaw))
		rig.Await(s, cluster, func(seen *v1alpha1.SpokeCluster) error { return rig.Equal(nil, seen.Status.OwnHold) })
	})
}

func userOf(as string) string {
	return strings.TrimPrefix(as, "--as=")
}

// milestones lists the namespace's milestones, the oldest first.
func milestones(s rig.Scene) (reasons []string) {
	s.T.Helper()
	var events corev1.EventList
	rig.Must(s.T, s.Client().List(s.T.Context(), &events, client.InNamespace(s.Namespace), client.HasLabels{v1alpha1.LabelMilestone}))
	slices.SortFunc(events.Items, func(a, b corev1.Event) int {
		return cmp.Or(len(a.ResourceVersion)-len(b.ResourceVersion), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}
