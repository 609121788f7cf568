//go:build kind

package dashboard_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

const (
	manyClusters = 1000
	// manyShares is more than a status lists.
	manyShares = 60
	// mostElements is far fewer than one row for each cluster would take.
	mostElements = 1500
)

func edge(i int) string {
	return fmt.Sprintf("edge-%d", i)
}

// bareHub returns a hub of the test's own, with no spokes.
func bareHub(t testing.TB) rig.Scene {
	t.Helper()
	nave, err := testbed.BuildNave(t.Context())
	rig.Must(t, err)
	bare, err := testbed.Up(t.Context(), testbed.Options{Nave: nave, HubArgs: []string{"--leader-elect=true"}})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, bare.Down(t.Context())) })
	s := rig.Scene{T: t, Fleet: &rig.Fleet{Fleet: bare}, Cluster: testbed.Hub, Namespace: metav1.NamespaceDefault}
	rig.Must(t, s.Fleet.Connect())
	rig.Await[coordinationv1.Lease](s.In(names.SystemNamespace), names.HubLease)
	return s
}

// addCluster writes what the hub and an agent would of a cluster, and of the first ones' shares of the App shop.
func addCluster(ctx context.Context, hub client.Client, i, shares int) error {
	spoke := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: edge(i), Labels: map[string]string{"zone": fmt.Sprint("z", i%7)}}}
	if err := hub.Create(ctx, spoke); err != nil {
		return err
	}
	room := func(cores int) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(fmt.Sprint(cores)), corev1.ResourceMemory: resource.MustParse(fmt.Sprint(4*cores, "Gi"))}
	}
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonHeartbeat, LastTransitionTime: metav1.Now()}
	spoke.Status.KubernetesVersion, spoke.Status.Capacity = "v1.34.3", &v1alpha1.Capacity{Nodes: 4, ReadyNodes: 4, Allocatable: room(32), Free: room(i * 7 % 32)}
	if i == shares-2 {
		ready.Status, ready.Reason, spoke.Status.KubernetesVersion = metav1.ConditionUnknown, v1alpha1.ReasonSilent, screen.Markup
	}
	spoke.Status.Conditions = []metav1.Condition{ready}
	if err := hub.Status().Update(ctx, spoke); err != nil || i >= shares {
		return err
	}
	id := v1alpha1.ResourceID{Kind: "App", Namespace: metav1.NamespaceDefault, Name: "shop"}
	order := v1alpha1.Order{State: v1alpha1.StateRun, Revision: "abc", Payload: &v1alpha1.Payload{Format: assignment.Format}}
	share := &v1alpha1.Assignment{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.Mailbox(edge(i)), Name: names.Assignment(id)},
		Spec:       v1alpha1.AssignmentSpec{Resource: id, Sequence: 1, Order: order},
	}
	for _, object := range []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: share.Namespace}}, share} {
		if err := hub.Create(ctx, object); err != nil {
			return err
		}
	}
	share.Status = v1alpha1.AssignmentStatus{Sequence: 1, Digest: assignment.Digest(order), Phase: v1alpha1.PhaseReady}
	return hub.Status().Update(ctx, share)
}

func populate(s rig.Scene, shares int) {
	s.T.Helper()
	hub := s.Client()
	// From here on the test plays the hub, which would open a mailbox for each cluster.
	rig.Must(s.T, s.Fleet.Stop(s.T.Context(), testbed.Hub))
	writers, ctx := errgroup.WithContext(s.T.Context())
	writers.SetLimit(16)
	for i := range manyClusters {
		writers.Go(func() error { return addCluster(ctx, hub, i, shares) })
	}
	s.Apply(flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("web:1")))))
	var app v1alpha1.App
	rig.Must(s.T, writers.Wait(), hub.Get(s.T.Context(), client.ObjectKey{Namespace: s.Namespace, Name: "shop"}, &app))
	app.Status.Revision, app.Status.Summary = "abc", v1alpha1.Summary{Clusters: int32(shares), Ready: int32(shares) - 1, Unknown: 1}
	for i := range 50 {
		app.Status.Clusters = append(app.Status.Clusters, v1alpha1.ClusterStatus{Name: edge(i), Ready: metav1.ConditionTrue, Revision: "abc"})
	}
	rig.Must(s.T, hub.Status().Update(s.T.Context(), &app))
}

func TestAThousandClustersMakeASmallAndTruthfulPageThatSaysWhenItIsNotLive(t *testing.T) {
	t.Parallel()
	s := bareHub(t)
	page, ui := open(t, s, "-A")
	small := func() {
		t.Helper()
		rig.Must(t, rig.Expect(page.Count("*") <= mostElements, "the page has %d elements", page.Count("*")))
	}
	page.Type("1")
	page.Shows(".empty", "The fleet has no clusters yet")
	populate(s, manyShares)
	page.Shows("#trouble", "nave is not running on the hub")
	page.Shows(".figures", "999 of 1,000")
	page.ShowsAsText("#clusters tbody tr:first-child")
	small()
	page.Capture("large-clusters")
	page.Type("]")
	page.Shows(".pager", "26–50 of 1,000")
	page.Type("/edge-999" + kb.Escape)
	s.Kubectl("label", "spokecluster", edge(999), "rack=last")
	page.Shows("#clusters tbody", "rack=last")

	page.Type("2")
	page.Shows(cell("shop", edge(manyShares-2)), "Unknown")
	s.Mailbox(edge(manyShares-1)).Kubectl("patch", "assignment", "app.default.shop", "--subresource=status", "--type=merge",
		"-p", `{"status": {"phase": "Failed", "message": "out of quota"}}`)
	page.Shows(cell("shop", edge(manyShares-1)), "Failed", "out of quota")
	small()
	page.Capture("large-grid")
	page.Type("]]")
	page.Shows(cell("shop", edge(55)), "Ready")
	page.Shows(cell("shop", edge(manyShares)), "is not on")
	page.Use("#grid tbody th a")
	page.Shows("#shares", "out of quota", "1–25 of")
	small()

	rig.Must(t, s.Fleet.StopAPIServer(t.Context(), testbed.Hub))
	page.Shows("#trouble", "The connection to the hub is lost", "Cannot reach")
	page.Shows("#view[data-stale=true] #shares", "out of quota")
	page.Shows("#link", "Not live")
	page.Capture("lost")
	rig.Must(t, s.Fleet.StartAPIServer(t.Context(), testbed.Hub))
	s.Kubectl("delete", "spokecluster", edge(999))
	page.Type("1")
	page.Shows("#view[data-stale=false] .figures", "998 of 999")

	s.Kubectl("create", "clusterrole", "fleet", "--verb=list,watch", "--resource=apps.nave.dev,spokeclusters.nave.dev")
	s.Kubectl("create", "clusterrolebinding", "fleet", "--clusterrole=fleet", "--user=onlooker")
	link := s.StartNave("ui", "--as=onlooker").AwaitLine("http://")
	address, _, _ := strings.Cut(link, "#")
	other := screen.Open(t, address)
	other.Shows(".empty", "This page needs its link")
	other.Do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location.assign(%q)", link)))
	other.Shows("#attention", edge(manyShares-2))
	other.Type("1")
	other.Shows(".figures", "998 of 999")
	other.Type("2")
	other.Shows(".notice", "counted but not listed")
	other.Type("]]")
	other.Shows(cell("shop", edge(55)), "not listed")
	other.Capture("large-unlisted")

	rig.Must(t, ui.Process.Kill())
	page.Shows("#trouble", "The connection to nave ui is lost")
	page.Shows("#view[data-stale=true]")
}
