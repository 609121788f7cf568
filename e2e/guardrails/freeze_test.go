package guardrails_test

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// closedWindows is a list of one window that opens in twelve hours.
func closedWindows() string {
	return fmt.Sprintf(`[{"cron": "0 %d * * *", "duration": "1h"}]`, time.Now().UTC().Add(12*time.Hour).Hour())
}

func TestAFrozenClusterKeepsItsRevisionIsRepairedAndScaledAndNoTenantLiftsThat(t *testing.T) {
	s := fleet.Scene(t)
	thawAtEnd(s, us)
	tenant := s.Grant("admin", s.Namespace)
	s.Apply(shop("{}", "web:1", 1))
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Mentions(s.Nave("freeze", us, "--for", "1h", "--reason", "stock taking"), "is frozen until", "stock taking"))
	// A Git sync applies the SpokeCluster again.
	s.Apply(flow.Resource("SpokeCluster", us, "unschedulable: false"))

	changed := shop("{}", "web:2", 2, "rollout: {progressDeadline: 30s}")
	plan, _ := s.TryNave(changed, "plan", "-f", "-", tenant)
	rig.Must(t, rig.Mentions(plan, "waits for "+us, "frozen until", "stock taking"))
	s.Apply(changed)
	status := awaitHeld(s, "web:2 web:1 web:2", "Frozen", us, "stock taking")
	rig.Must(t, rig.Equal([]string{us}, status.Holds[0].Clusters), rig.Expect(time.Until(status.Holds[0].Until.Time) > 50*time.Minute, "got %+v", status.Holds),
		rig.Mentions(s.Nave("status", "app/shop"), "Held", "HELD FOR", "stock taking"), rig.Mentions(s.Nave("status"), "frozen", "stock taking"))
	rig.Must(t, rig.Mentions(s.Nave("explain", "app/shop", tenant), "waits, since the cluster is frozen"), rig.Mentions(s.Nave("clusters", tenant), "stock taking"))
	s.AwaitShares("shop-web", 2, 2, 2)
	s.On(us).Delete(rig.Get[appsv1.Deployment](s.On(us), "shop-web"))
	rig.Await(s.On(us), "shop-web", rig.Image("web:1"))

	_, unfreezing := s.TryNave("", "unfreeze", us, tenant)
	_, annotating := s.TryKubectl("", "annotate", "spoke", us, "nave.dev/frozen-until-", tenant)
	rig.Must(t, rig.Fails(unfreezing, "forbidden"), rig.Fails(annotating, "Forbidden"))
	s.Nave("rollout", "resume", "app/shop", tenant)
	awaitHeld(s, "web:2 web:1 web:2", "Frozen")

	// A freeze ends by itself.
	s.Nave("freeze", us, "--for", "1s", "--reason", "nearly done")
	rig.Must(t, rig.Equal(0, len(s.AwaitReady("app/shop").Holds)), rig.Equal("web:2 web:2 web:2", images(s)))
}

func TestARollbackPassesAWindowButNotAFreeze(t *testing.T) {
	s := fleet.Scene(t)
	thawAtEnd(s, us)
	for _, image := range []string{"web:1", "web:2"} {
		s.Apply(shop("{}", image, 1))
		s.AwaitReady("app/shop")
	}
	configure(s, eu, `{"windows": `+closedWindows()+`}`)
	s.Nave("freeze", us, "--for", "1h", "--reason", "audit")
	// The command waits only a moment for the hub's answer, and may be repeated.
	rig.Eventually(t, func() error {
		undo := s.StartNave("rollout", "undo", "app/shop")
		rig.Must(t, rig.Equal(0, undo.AwaitExit()))
		return rig.Mentions(undo.Printed(), "This waits for "+us, "audit")
	})
	s.AwaitStalled("app/shop", "Undone", us+" is frozen until")
	awaitHeld(s, "web:1 web:2 web:1")
	rig.Must(t, rig.Mentions(s.Nave("unfreeze", us), "is lifted"))
	awaitImages(s, "web:1 web:1 web:1")

	s.Apply(shop("{}", "web:3", 1))
	smuggled := awaitHeld(s, "web:1 web:3 web:3", "OutsideWindow", eu+" is outside its windows until").Revision
	s.Apply(shop("{}", "web:4", 1))
	awaitHeld(s, "web:1 web:4 web:4", "OutsideWindow")
	s.Nave("rollout", "undo", "app/shop", "--to-revision", smuggled)
	awaitHeld(s, "web:1 web:3 web:3", "Undone", "outside its windows")
	configure(s, eu, `{"windows": [{"cron": "0 25 * * *", "duration": "1h"}]}`)
	findings, _ := s.TryNave("", "doctor")
	rig.Must(t, rig.Mentions(findings, eu, "has no valid window"))
	configure(s, eu, `{"windows": [{"cron": "* * * * *", "duration": "2m", "timeZone": "Europe/Berlin"}]}`)
	awaitImages(s, "web:3 web:3 web:3")
}

func TestAFailoverPassesAFrozenClusterByOrWaitsForIt(t *testing.T) {
	s := fleet.Scene(t)
	thawAtEnd(s, us)
	preferring := func(clusters ...string) string {
		return flow.Map(flow.List("clusters", clusters...), "count: 1", "failover: {after: 1s}",
			"prefer: [{clusters: ["+eu+"], weight: 100}, {clusters: ["+us+"], weight: 50}]")
	}
	s.Apply(shop(preferring(eu, us, ap), "web:1", 1))
	s.Apply(flow.App("till", preferring(eu, us), flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitReady("app/shop")
	s.AwaitReady("app/till")
	s.Nave("freeze", us, "--for", "1h", "--reason", "audit")
	s.Silence(eu)

	awaitImages(s, "web:1 - web:1")
	s.AwaitEvents("FailedOver", "from "+eu, ap)
	status := s.AwaitNotReady("app/till", "Frozen", us+" is frozen until")
	rig.Must(t, rig.Equal([]string{us}, status.Holds[0].Clusters), s.On(us).Absent("till-web", &appsv1.Deployment{}))
	s.AwaitCondition("app/till", v1alpha1.ConditionStalled, metav1.ConditionFalse)
	s.Nave("unfreeze", us)
	rig.Await[appsv1.Deployment](s.On(us), "till-web")
}

func TestTheAgentKeepsAHoldThatTheHubDidNotKnowOfWhenItSentTheOrder(t *testing.T) {
	s := fleet.Scene(t)
	thawAtEnd(s, us)
	thawAtEnd(s, ap)
	s.Apply(shop("{}", "web:1", 1))
	s.AwaitReady("app/shop")
	startUS, startAP := s.Stop(us), s.Stop(ap)
	s.Apply(shop("{}", "web:2", 1))
	s.Apply(flow.App("till", flow.On(us), flow.Components(flow.Component("web", flow.Pods("web:1")))))
	for _, name := range []string{"shop", "till"} {
		rig.Await(s, name, func(app *v1alpha1.App) error { return rig.Equal(app.Generation, app.Status.ObservedGeneration) })
	}
	awaitImages(s, "web:2 web:1 web:1")

	// The orders wait in the mailboxes, and the hub is away when the agents find them.
	startHub := s.Stop(testbed.Hub)
	rig.Must(t, rig.Mentions(s.Nave("freeze", us, "--for", "1h", "--reason", "node upgrade", "--spoke-kubeconfig", fleet.Kubeconfig(us)), "frozen by its owner"))
	s.Nave("freeze", ap, "--for", "1h", "--reason", "audit")
	startUS()
	startAP()
	for _, cluster := range []string{us, ap} {
		rig.Await(s.Mailbox(cluster), s.AssignmentName("App", "shop"), func(a *v1alpha1.Assignment) error { return rig.Equal("Held", a.Status.Reason) })
	}
	s.On(us).Delete(rig.Get[appsv1.Deployment](s.On(us), "shop-web"))
	rig.Await(s.On(us), "shop-web", rig.Image("web:1"))

	startHub()
	s.Apply(shop("{}", "web:2", 3))
	s.AwaitShares("shop-web", 3, 3, 3)
	awaitHeld(s, "web:2 web:1 web:1", "Frozen", "frozen by its owner", "node upgrade")
	s.AwaitNotReady("app/till", "frozen by its owner")
	rig.Must(t, s.On(us).Absent("till-web", &appsv1.Deployment{}), rig.Mentions(s.Nave("unfreeze", us), "has no freeze on the hub", "is frozen by its owner"))

	own := rig.Get[corev1.Namespace](s.On(us), "nave-system")
	s.On(us).Patch(own, fmt.Sprintf(`{"metadata": {"annotations": {"nave.dev/frozen-until": null, "nave.dev/windows": %q}}}`, closedWindows()))
	s.Nave("unfreeze", ap)
	awaitHeld(s, "web:2 web:1 web:2", "OutsideWindow")
	s.On(us).Patch(own, `{"metadata": {"annotations": {"nave.dev/windows": null}}}`)
	s.AwaitReady("app/shop")
	s.AwaitReady("app/till")
	rig.Must(t, rig.Equal("web:2 web:2 web:2", images(s)))
}

func TestTheSampleIsAcceptedAndMistakesAreRefusedWithTheirField(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	_, err := s.TryKubectl(s.Sample("guardrails.yaml"), "apply", "--dry-run=server", "-f", "-")
	rig.Must(t, err)
	staged := func(fields string) string {
		return shop("{}", "web:1", 1, "rollout: {stages: [{name: a, "+fields+"}]}")
	}
	for manifest, words := range map[string][]string{
		flow.Resource("SpokeCluster", "x", "windows: [{cron: '0 9 * *', duration: 1h}]"):                          {"windows[0].cron", "five fields"},
		flow.Resource("SpokeCluster", "x", "windows: [{cron: '0 9 * * *', duration: 1d}]"):                        {"windows[0].duration", "such as"},
		flow.Resource("SpokeCluster", "x", "windows: [{cron: '0 9 * * *', duration: 1h, timeZone: Europe/Bonn}]"): {"windows[0].timeZone", "Europe/Berlin"},
		flow.Resource("FleetQuota", "x", "hard: {request.cpu: 1}"):                                                {"spec.hard", "requests.cpu"},
		flow.Resource("FleetQuota", "x", "hard: {count/deployments: 1}"):                                          {"spec.hard", "count/deployments.apps"},
		flow.Resource("FleetQuota", "x", "hard: {pods: -1}"):                                                      {"spec.hard", "negative"},
		flow.Resource("FleetQuota", "x", "hard: {cpu: '1e999999999'}"):                                            {"spec.hard.cpu"},
		staged("checks: [{name: a, query: up, min: 1}]"):                                                          {"stages[0]", "soak"},
		staged("soak: 1m, checks: [{name: a, query: up}]"):                                                        {"checks[0]", "min, max"},
		staged("soak: 1m, checks: [{name: a, query: up, min: 2, max: 0.5}]"):                                      {"checks[0]", "above max"},
	} {
		rig.Must(t, rig.Fails(s.TryApply(manifest), words...))
	}
}
