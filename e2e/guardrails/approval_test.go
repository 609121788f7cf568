package guardrails_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// approver makes up a user who holds nave-approver and nothing else.
func approver(s rig.Scene, namespace string) string {
	s.T.Helper()
	user := s.Namespace + "-approver"
	if namespace == "" {
		s.Kubectl("create", "clusterrolebinding", user, "--clusterrole=nave-approver", "--user="+user)
	} else {
		s.Kubectl("create", "rolebinding", user, "--clusterrole=nave-approver", "--user="+user)
	}
	rig.Eventually(s.T, func() error {
		_, err := s.TryKubectl("", "auth", "can-i", "create", "approvals.nave.dev", "--as="+user)
		return err
	})
	return "--as=" + user
}

func approvalFor(app *v1alpha1.App, by string) string {
	return flow.Resource("Approval", "mine", "kind: App", "name: shop", "uid: "+string(app.UID), "revision: '"+app.Status.Revision+"'",
		fmt.Sprint("round: ", app.Status.ApprovalRound), "clusters: ["+us+"]", "by: "+by)
}

func TestAClusterTakesNoRevisionUntilAnApproverSaysSoAndNoTenantForgesOrReplaysThat(t *testing.T) {
	s := fleet.Scene(t)
	tenant, boss := s.Grant("admin", s.Namespace), approver(s, s.Namespace)
	configure(s, us, `{"requireApproval": true}`)
	approve := func() {
		t.Helper()
		s.Nave("rollout", "approve", "app/shop", boss)
		s.AwaitReady("app/shop")
	}
	plan, _ := s.TryNave(shop("{}", "web:1", 1), "plan", "-f", "-")
	rig.Must(t, rig.Mentions(plan, "waits for "+us, "nave-approver"))
	s.Apply(shop("{}", "web:1", 1))
	first := awaitHeld(s, "web:1 - web:1", "AwaitingApproval", us, "nave-approver").Revision
	rig.Must(t, rig.Mentions(s.Nave("rollout", "status", "app/shop", "--until", "approval"), "the cluster "+us+" waits for an approval"))

	app := rig.Get[v1alpha1.App](s, "shop")
	_, byCommand := s.TryNave("", "rollout", "approve", "app/shop", tenant)
	_, byObject := s.TryKubectl(approvalFor(app, userOf(tenant)), "create", "-f", "-", tenant)
	_, byRole := s.TryKubectl("", "create", "rolebinding", "mine", "--clusterrole=nave-approver", "--user="+userOf(tenant), tenant)
	_, byStatus := s.TryKubectl("", "patch", "app", "shop", "--subresource=status", "--type=merge", "-p", `{"status":{"goodRevision":"`+first+`"}}`, tenant)
	s.AwaitRefusal(approvalFor(app, "somebody"), "your own user name", "create", "-f", "-", boss)
	rig.Must(t, rig.Fails(byCommand, "only a holder of the role nave-approver"), rig.Fails(byObject, "forbidden"), rig.Fails(byRole, "forbidden"),
		rig.Fails(byStatus, "forbidden"))
	s.Kubectl("annotate", "app", "shop", "nave.dev/approved="+first+"/rest,"+first+"/"+us, tenant)
	awaitHeld(s, "web:1 - web:1", "AwaitingApproval")

	_, misspelt := s.TryNave("", "rollout", "approve", "app/shop", "--clusters", "spoke2", boss)
	rig.Must(t, rig.Fails(misspelt, "no cluster named spoke2"), rig.Mentions(s.Nave("explain", "app/shop", tenant), "has nothing yet"))

	approve()
	rig.Must(t, rig.Mentions(s.Nave("rollout", "approve", "app/shop", boss), "approved already"))
	// Approvals of the same second come in no set order.
	recorded := s.AwaitReady("app/shop").Approvals
	slices.SortFunc(recorded, func(a, b v1alpha1.ApprovalRecord) int { return len(a.Unknown) - len(b.Unknown) })
	rig.Must(t, rig.Equal([]v1alpha1.ApprovalRecord{
		{Revision: first, Clusters: []string{us}, By: userOf(boss)},
		{Revision: first, Clusters: []string{"spoke2"}, Unknown: []string{"spoke2"}, By: userOf(boss)},
	}, recorded),
		rig.Equal([]string{"AwaitingApproval", "Approved", "RolloutComplete"}, milestones(s)), rig.Mentions(s.Nave("status", "app/shop"), userOf(boss)))
	s.AwaitEvents("Approved", userOf(boss)+" approved revision "+first+" for "+us)
	s.Apply(shop("{}", "web:1", 2))
	s.AwaitShares("shop-web", 2, 2, 2)

	// An undo is no way around the approver, except back to what the cluster has run.
	s.Apply(shop("{}", "web:sneaky", 2))
	sneaky := awaitHeld(s, "web:sneaky web:1 web:sneaky", "AwaitingApproval").Revision
	s.Apply(shop("{}", "web:2", 2))
	awaitHeld(s, "web:2 web:1 web:2", "AwaitingApproval")
	_, late := s.TryNave("", "rollout", "approve", "app/shop", "--revision", sneaky, boss)
	rig.Must(t, rig.Fails(late, "nothing was approved"))
	approve()
	s.Nave("rollout", "undo", "app/shop", "--to-revision", sneaky, tenant)
	awaitHeld(s, "web:sneaky web:1 web:sneaky", "Undone", "nave-approver")
	s.Nave("rollout", "undo", "app/shop", "--to-revision", first, tenant)
	awaitImages(s, "web:1 web:1 web:1")
	s.Nave("rollout", "resume", "app/shop", tenant)
	awaitHeld(s, "web:2 web:1 web:2", "AwaitingApproval")
	approve()

	// Nor is an approval of the same content in an earlier rollout, or of an earlier resource of the same name.
	s.Apply(shop("{}", "web:1", 2))
	awaitHeld(s, "web:1 web:2 web:1", "AwaitingApproval")
	rig.Eventually(t, func() error {
		var left v1alpha1.ApprovalList
		rig.Must(t, s.Client().List(t.Context(), &left, client.InNamespace(s.Namespace)))
		return rig.Equal(0, len(left.Items))
	})
	approve()
	// This Approval has no owner, and so outlives the App.
	app = rig.Get[v1alpha1.App](s, "shop")
	app.Status.ApprovalRound = 0
	s.Kubectl("delete", "app", "shop", tenant)
	_, err := s.TryKubectl(approvalFor(app, userOf(boss)), "create", "-f", "-", boss)
	rig.Must(t, err)
	s.Apply(shop("{}", "web:1", 2))
	awaitHeld(s, "web:1 - web:1", "AwaitingApproval")
}

func TestAClusterBundleAndARunWaitForTheirApprovalToo(t *testing.T) {
	s := fleet.Scene(t)
	boss := approver(s, "")
	configure(s, us, `{"requireApproval": true}`)
	s.Apply(flow.Resource("ClusterBundle", s.Namespace, "placement: "+flow.On(us),
		flow.List("manifests", flow.Object("rbac.authorization.k8s.io/v1", "ClusterRole", s.Namespace))))
	s.AwaitNotReady("clusterbundle/"+s.Namespace, "AwaitingApproval")
	s.Nave("rollout", "approve", "clusterbundle/"+s.Namespace, boss)
	s.AwaitReady("clusterbundle/" + s.Namespace)
	s.Kubectl("delete", "clusterbundle", s.Namespace)

	s.Apply(flow.Documents(flow.Workflow(flow.On(us), []string{flow.Component("migrate", flow.ManualPods("tool:1"))}), flow.Run("first")))
	rig.Must(t, rig.Equal([]string{us}, s.AwaitRun("first", v1alpha1.RunQueued, "AwaitingApproval", "nave-approver").Status.AwaitsApprovalFor))
	s.AwaitEvents("AwaitingApproval", "workflowrun/first")
	s.Nave("rollout", "approve", "workflowrun/first", boss)
	s.AwaitRun("first", v1alpha1.RunRunning)
	s.AwaitEvents("Approved", userOf(boss)+" approved the run for "+us)
}

func TestATenantApprovesItsOwnStageInItsOwnNameOnly(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	mallory, alice := s.Grant("edit", s.Namespace), "--as=cn=Alice 100%,ou=shop/by:x"
	s.Kubectl("create", "rolebinding", "alice", "--clusterrole=edit", "--user="+userOf(alice))
	staged := func(image string) string {
		return shop(flow.On(eu), image, 1, "rollout: {stages: [{name: prod, requireApproval: true}]}")
	}
	annotate := func(value, as string) error {
		_, err := s.TryKubectl("", "annotate", "--overwrite", "app", "shop", v1alpha1.AnnotationApproved+"="+value, as)
		return err
	}
	s.Apply(staged("web:1"))
	s.AwaitEvents("AwaitingApproval", "the stage prod")
	app := rig.Get[v1alpha1.App](s, "shop")
	entry := fmt.Sprintf("%s/prod/word/%s/by:", app.Status.Revision, app.UID)
	for _, forged := range []string{entry + "admin", entry + "admin/by:" + userOf(mallory)} {
		s.AwaitRefusal("", "no user but you", "annotate", "app", "shop", v1alpha1.AnnotationApproved+"="+forged, mallory)
	}

	_, outsider := s.TryNave("", "rollout", "approve", "app/shop", approver(s, s.Namespace))
	rig.Must(t, rig.Fails(outsider, "approved by its own team"))

	s.Nave("rollout", "approve", "app/shop", alice)
	rig.Must(t, rig.Equal(userOf(alice), s.AwaitReady("app/shop").Approvals[0].By))
	signed := rig.Get[v1alpha1.App](s, "shop").Annotations[v1alpha1.AnnotationApproved]

	// Alice's entry does not count for a second rollout, and cannot be put back once it is gone.
	s.Apply(staged("web:2"))
	second := s.AwaitNotReady("app/shop", "approve").Revision
	rig.Must(t, annotate(signed+","+second+"/prod", mallory))
	rig.Must(t, rig.Equal([]v1alpha1.ApprovalRecord{{Revision: second, Stage: "prod"}}, s.AwaitReady("app/shop").Approvals))
	s.Apply(staged("web:1"))
	s.AwaitNotReady("app/shop", "approve")
	rig.Must(t, annotate("", mallory), rig.Fails(annotate(signed, mallory), "no user but you"))

	// A new resource may bring any entry, as from a backup, but its name does not count.
	s.Kubectl("delete", "app", "shop")
	s.Apply(strings.Replace(staged("web:1"), "name: shop", fmt.Sprintf("name: shop, annotations: {%s: %q}", v1alpha1.AnnotationApproved, signed), 1))
	rig.Must(t, rig.Equal("", s.AwaitReady("app/shop").Approvals[0].By))
}
