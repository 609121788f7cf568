package operations_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
)

func patchStatus(s rig.Scene, as client.Client, object client.Object, status string) error {
	return as.Status().Patch(s.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))
}

func readiness(status metav1.ConditionStatus, reason string) string {
	return fmt.Sprintf(`{"conditions":[{"type":"Ready","status":%q,"reason":%q,"message":"so it is","lastTransitionTime":"2020-01-01T00:00:00Z"}]}`, status, reason)
}

// patient registers a cluster, and writes what its agent and the hub would have.
func patient(s rig.Scene, name, status string, heard time.Time, notes map[string]string) {
	s.T.Helper()
	enlist(s, name)
	rig.Must(s.T, patchStatus(s, s.Client(), &v1alpha1.SpokeCluster{ObjectMeta: named("", name)}, status))
	lease := rig.Get[coordinationv1.Lease](s.Mailbox(name), enrol.LeaseKey(name).Name)
	lease.Annotations, lease.Spec.RenewTime = notes, new(metav1.NewMicroTime(heard))
	rig.Must(s.T, s.Client().Update(s.T.Context(), lease))
}

func TestDoctorFindsAHealthyFleetHealthyAndSaysWhatItMayNotCheck(t *testing.T) {
	s := fleet.Scene(t)
	awaitHealth(s)
	rig.Must(t, rig.Mentions(s.Nave("doctor"), "heartbeats  OK", "cut off from the hub for 81d"), rig.Mentions(s.Nave("doctor", "-o", "yaml"), "name: tokens\n  result: OK"))

	writes, asTenant := s.Writes(), diagnose(s, "--as", "somebody")
	rig.Must(t, rig.Mentions(asTenant, "crds NotChecked Forbidden", "tokens NotChecked Forbidden", "gateway NotChecked Forbidden"),
		rig.Equal(strings.Count(asTenant, "\n"), strings.Count(asTenant, "NotChecked Forbidden")))
	for _, write := range writes() {
		rig.Must(t, rig.Expect(!strings.HasPrefix(write.UserAgent, "nave/"), "doctor wrote %+v", write))
	}
	_, err := s.TryNave("", "doctor", "--context", "none")
	rig.Must(t, rig.Fails(err, "exit status 2"))
}

// The findings on a hub that is being uninstalled, or has a new authority, appear in the tests of those.
func TestDoctorNamesEachFaultAndItsMendHelps(t *testing.T) {
	s := fleet.Scene(t)
	system, now, ready := s.In(names.SystemNamespace), time.Now(), readiness(metav1.ConditionTrue, v1alpha1.ReasonHeartbeat)
	startHub := s.Stop(testbed.Hub)
	in := func(days int) string { return now.AddDate(0, 0, days).Format(time.RFC3339) }
	enlist(s, "new")
	patient(s, "old", ready, now.Add(-time.Hour), nil)
	rig.Must(t, patchStatus(s, s.Client(), &v1alpha1.SpokeCluster{ObjectMeta: named("", "old")}, `{"agentVersion":"0.0.1"}`))
	patient(s, "expired", readiness(metav1.ConditionFalse, v1alpha1.ReasonAPIServerDown), now, map[string]string{enrol.AnnotationExpires: in(-1)})
	patient(s, "twin", readiness(metav1.ConditionFalse, v1alpha1.ReasonDuplicate), now, nil)
	patient(s, "walled", ready, now, map[string]string{
		enrol.AnnotationTunnel: "no WebSockets \x1b[2J", enrol.AnnotationExpires: in(5), enrol.AnnotationRenewAfter: in(-1),
	})
	s.Delete(&rbacv1.RoleBinding{ObjectMeta: named(names.Mailbox("walled"), enrol.FirstAccount)})
	s.Patch(&rbacv1.ClusterRole{ObjectMeta: named("", "nave-viewer")}, `{"rules":[]}`)
	s.Delete(&rbacv1.RoleBinding{ObjectMeta: named(names.SystemNamespace, "nave-hub-election")})
	s.Kubectl("patch", "crd", "apps.nave.dev", "--type=json", "-p", `[{"op":"remove","path":"/spec/versions/0/additionalPrinterColumns"}]`)
	s.Patch(&corev1.ConfigMap{ObjectMeta: named(names.SystemNamespace, "nave-gateway")}, `{"data":{"version":"0.0.2"}}`)
	system.Apply("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: nave-hub}, spec: {holderIdentity: dead}}")

	rig.Must(t, rig.Mentions(diagnose(s),
		"crds Warning CRDDiffers apps.nave.dev\n", "rights Broken RightsLacking ClusterRole nave-viewer\n",
		"rights Broken ObjectMissing RoleBinding nave-system/nave-hub-election\n", "mailboxes Broken MailboxDamaged walled\n",
		"hub Broken NoLeader", "gateway Broken GatewayUnreachable", "versions Warning CommandDiffers", "versions Warning AgentDiffers old\n",
		"heartbeats Broken Unjudged new\n", "heartbeats Broken APIServerDown expired\n", "heartbeats Broken Duplicate twin\n",
		"heartbeats Warning HeartbeatStale old\n", "tunnels Broken NoTunnel walled\n", "tunnels NotChecked Untold old\n",
		"tokens Broken TokenExpired expired\n", "tokens Warning RenewalOverdue walled\n", "tokens NotChecked Untold old twin\n"))
	page, _ := s.TryNave("", "doctor")
	rig.Must(t, rig.Mentions(page, "To mend: run `nave join expired` again"), rig.Expect(!strings.Contains(page, "\x1b"), "an agent's words reach the terminal raw"))
	awaitFindings(s, "tunnels Broken NoTunnel "+eu)

	// This hub has no nodes, so its Deployment has the status that the test gives it.
	s.Nave("init", "--image", "nave:1")
	system.Kubectl("scale", "deployment/nave-hub", "--replicas=2")
	rig.Must(t, rig.Mentions(diagnose(s), "hub Broken HubUnavailable"))
	deployed := &appsv1.Deployment{ObjectMeta: named(names.SystemNamespace, "nave-hub")}
	rig.Must(t, patchStatus(s, s.Client(), deployed, `{"replicas":2,"readyReplicas":1,"availableReplicas":1}`))
	rig.Must(t, rig.Mentions(diagnose(s), "hub Warning HubUnavailable"))
	system.Kubectl("delete", "deployment/nave-hub", "lease/nave-hub")
	startHub()
	awaitFindings(s, "heartbeats Broken AwaitingAgent new")
	s.Kubectl("delete", "spokes", "new", "old", "expired", "twin", "walled")
	awaitHealth(s)
}
