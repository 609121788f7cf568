package decide_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/quota"
)

// sized returns the spec of an App whose pods each ask for so many CPUs.
func sized(placement string, replicas, cpu int, more ...string) string {
	return strings.Join(append(more, fmt.Sprintf("placement: {%s}, components: [{name: web, replicas: %d, "+
		"template: {spec: {containers: [{name: web, image: web, resources: {requests: {cpu: %d}}}]}}}]", placement, replicas, cpu)), ", ")
}

// roomy returns a fleet in which only the quota, of so many CPUs, is scarce.
func roomy(t testing.TB, cpus int64, clusters ...string) *fleet {
	f := newFleet(t, clusters...)
	for _, name := range clusters {
		f.edit(name, func(spoke *v1alpha1.SpokeCluster) {
			spoke.Status.Capacity.NodeGroups[0].Free[corev1.ResourceCPU] = resource.MustParse("1000")
		})
	}
	f.limit(cpus)
	return f
}

func (f *fleet) limit(cpus int64) {
	hard := corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI)}
	f.Quota.Limits, f.Quota.Others = []v1alpha1.FleetQuota{{Spec: v1alpha1.FleetQuotaSpec{Hard: hard}}}, &quota.Amounts{}
}

// charged returns the CPUs that the resource is charged.
func (f *fleet) charged() int64 {
	charge, missing := f.Charge(f.Assignments)
	if len(missing) > 0 {
		f.t.Fatalf("no decision has counted %v", missing)
	}
	return charge[corev1.ResourceRequestsCPU] / 1000
}

func (f *fleet) freeze(cluster string, period time.Duration) {
	f.edit(cluster, func(spoke *v1alpha1.SpokeCluster) {
		metav1.SetMetaDataAnnotation(&spoke.ObjectMeta, v1alpha1.AnnotationFrozenUntil, f.Now.Add(period).Format(time.RFC3339))
	})
}

// approveWaiting gives each approval that the status asks for.
func (f *fleet) approveWaiting() (given []v1alpha1.Hold) {
	for _, held := range f.Resource.Status().Holds {
		if held.Reason == v1alpha1.HoldAwaitingApproval {
			spec := v1alpha1.ApprovalSpec{Revision: held.Revision, Round: f.Resource.Status().ApprovalRound, Clusters: held.Clusters, By: "boss"}
			f.Approvals, given = append(f.Approvals, v1alpha1.Approval{Spec: spec}), append(given, held)
		}
	}
	return given
}

func (f *fleet) verdict() string { return verdict(f.Resource.Status().Conditions) }

func (f *fleet) fail(cluster string, phase v1alpha1.AssignmentPhase) {
	f.report(cluster, v1alpha1.AssignmentStatus{Phase: phase, Reason: "Broken", Message: "broken"})
}

func TestARolloutKeepsTheRoomThatItsRollbackNeeds(t *testing.T) {
	f := roomy(t, 8, "eu")
	f.apply("App", sized("", 2, 4, "rollout: {}"))
	f.rest()
	f.apply("App", sized("", 2, 1, "rollout: {}"))
	f.step()
	f.want("while the revision may fail", fmt.Sprint(f.charged()), "8")
	f.fail("eu", v1alpha1.PhaseFailed)
	f.want("the rollback", f.step(), "eu Run 2 back")
	f.apply("App", sized("", 2, 2, "rollout: {}"))
	f.rest()
	f.want("once a revision is good", fmt.Sprint(f.charged()), "4")
}

func TestAnUndoDoesNotPassAQuota(t *testing.T) {
	f := roomy(t, 8, "eu")
	f.apply("App", sized("", 2, 4))
	f.rest()
	large := f.Resource.Status().Revision
	f.apply("App", sized("", 2, 1))
	f.rest()
	(*f.Quota.Others)[corev1.ResourceRequestsCPU] = 6000
	f.annotate(v1alpha1.AnnotationUndo, f.Resource.Status().Revision+"/"+large)
	f.want("the undo", f.step()+f.verdict(), "False QuotaExceeded stalled")
}

func TestASingletonKeepsItsRoomWhileItIsBetweenClusters(t *testing.T) {
	f := roomy(t, 2, "eu", "us")
	f.apply("App", sized("clusters: [eu], count: 1, atMostOnce: true", 1, 2))
	f.rest()
	f.apply("App", sized("clusters: [us], count: 1, atMostOnce: true", 1, 2))
	f.want("the stop", f.step()+fmt.Sprint(" charged ", f.charged()), "eu Remove charged 2")
	f.rest()
	f.want("the end", f.verdict()+fmt.Sprint(" charged ", f.charged(), " ", slices.Collect(maps.Keys(f.Assignments))), "True Ready charged 2 [us]")
}

func TestAMoveThatNeverEndsFreesNoQuota(t *testing.T) {
	f := roomy(t, 3, "a", "b", "c", "d")
	f.apply("App", sized("clusters: [a, b, c]", 1, 1))
	f.rest()
	f.apply("App", sized("clusters: [d]", 1, 1))
	f.step()
	f.want("with the replacement not ready", fmt.Sprint(f.charged()), "3")
	f.rest()
	f.want("afterwards", fmt.Sprint(f.charged()), "1")
}

func TestANewResourceThatDoesNotFitGetsNothingAndReservesNothing(t *testing.T) {
	f := roomy(t, 3, "eu", "us")
	f.apply("App", sized("", 2, 1))
	for range 3 {
		f.want("a pass", f.step()+f.verdict()+fmt.Sprint(f.decide().Reserves), "False QuotaExceeded stalledmap[]")
	}
}

func TestAFailoverTakesTheAdmittedSizeAndTheGoodRevisionWhileBothWait(t *testing.T) {
	const placement = "count: 1, failover: {after: 1m}, prefer: [{clusters: [eu], weight: 1}]"
	f := roomy(t, 4, "eu", "us")
	f.apply("App", sized(placement, 2, 2))
	f.rest()
	good := f.Resource.Status().Revision
	f.apply("App", sized(placement, 3, 3))
	f.silence("eu")
	f.step()
	f.Now = f.Now.Add(time.Minute)
	f.want("the failover", f.step()+" "+f.Assignments["us"].Spec.Revision, "eu Run 2, us Run 2 "+good)
}

func TestADeadlineStopsOnAFrozenClusterAndStartsAgainAfterwards(t *testing.T) {
	f := newFleet(t, "eu")
	f.apply("App", sized("", 1, 0, "rollout: {progressDeadline: 1m}"))
	f.rest()
	f.apply("App", sized("", 1, 1, "rollout: {progressDeadline: 1m}"))
	f.step()
	f.fail("eu", v1alpha1.PhaseDegraded)
	f.freeze("eu", time.Hour)
	for _, step := range []struct {
		later   time.Duration
		verdict string
	}{{0, "False Broken"}, {59 * time.Minute, "False Broken"}, {time.Minute, "False Broken"}, {59 * time.Second, "False Broken"}, {time.Second, "False RolledBack stalled"}} {
		f.Now = f.Now.Add(step.later)
		f.step()
		f.want(f.Now.String(), f.verdict(), step.verdict)
		if message := f.Resource.Status().Clusters[0].Message; strings.Contains(message, "no deadline runs") != f.Now.Before(epoch.Add(time.Hour)) {
			t.Errorf("at %s, the cluster says %q", f.Now, message)
		}
		if at := f.decide().RecheckAt; !strings.Contains(step.verdict, "stalled") && !at.After(f.Now) {
			t.Errorf("at %s, nothing brings the next decision", f.Now)
		}
	}
}

func TestAFrozenClusterTakesNoSlotAndItsStageWaitsForIt(t *testing.T) {
	const rollout = "rollout: {stages: [{name: first, clusters: [a, b], maxConcurrent: 1}]}"
	f := newFleet(t, "a", "b", "c")
	f.apply("App", sized("", 1, 0, rollout))
	f.rest()
	f.freeze("a", time.Hour)
	f.apply("App", sized("", 1, 1, rollout))
	updated := func() (clusters string) {
		f.step()
		for _, cluster := range f.Clusters {
			clusters += flag(f.Assignments[cluster.Name].Spec.Revision == f.Draft.Revision.Name, cluster.Name)
		}
		return clusters
	}
	f.want("the first step", updated(), "b")
	f.rest()
	f.want("the wait", f.verdict()+": "+f.Resource.Status().Rollout.Message, "False Frozen: stage first: a is frozen until 2030-01-01T01:00:00Z")
	f.Now = f.Now.Add(time.Hour)
	f.want("the thaw", updated(), "ab")
}

func TestContentThatCollidesWithAnApprovedRevisionsNameIsRefused(t *testing.T) {
	f := newFleet(t, "eu")
	f.edit("eu", func(spoke *v1alpha1.SpokeCluster) { spoke.Spec.RequireApproval = true })
	f.apply("App", sized("", 1, 1))
	f.step()
	harmless := f.Draft.Revision
	f.approveWaiting()
	f.apply("App", sized("", 1, 7))
	f.Draft.Revision.Name = harmless.Name
	f.want("the order", f.step()+" "+f.verdict(), "eu Run 1 False InvalidSpec stalled")
	if !strings.Contains(f.Assignments["eu"].Spec.Payload.Inline, `"cpu":"1"`) {
		t.Errorf("the cluster got %s", f.Assignments["eu"].Spec.Payload.Inline)
	}
}

// chronicle is what a test knows of a history without asking the code that it tests.
type chronicle struct {
	*fleet
	random *rand.Rand
	cpus   int64
	// cpuOf has each revision's CPUs for one pod. approved is by cluster and revision.
	cpuOf    map[string]int64
	approved map[[2]string]bool
	log      []string
}

func (c *chronicle) cluster() string { return []string{"a", "b", "c"}[c.random.IntN(3)] }

func (c *chronicle) applySome() string {
	placement := []string{"", "clusters: [a, b]", "count: 1", "count: 2", "replicaMode: Divide", "replicaMode: Divide, count: 2", "count: 1, atMostOnce: true"}[c.random.IntN(7)]
	rollout := []string{"deletionPolicy: Delete", "rollout: {}", "rollout: {stages: [{name: one, clusters: [a]}, {name: two, maxConcurrent: 1}]}"}[c.random.IntN(3)]
	cpu := 1 + c.random.IntN(3)
	spec := sized(placement, 1+c.random.IntN(4), cpu, rollout)
	c.apply("App", spec)
	c.cpuOf[c.Draft.Revision.Name] = int64(cpu)
	return spec
}

func (c *chronicle) act() string {
	switch cluster := c.cluster(); c.random.IntN(12) {
	case 0, 1:
		return c.applySome()
	case 2:
		c.freeze(cluster, time.Duration(c.random.IntN(10))*time.Minute)
		return "freeze " + cluster
	case 3:
		c.setReady(cluster, []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionTrue, metav1.ConditionUnknown}[c.random.IntN(3)])
		return "toggle " + cluster
	case 4:
		c.Now = c.Now.Add(3 * time.Minute)
		return "wait"
	case 5:
		c.approve()
		return "approve"
	case 6:
		if len(c.History) > 0 {
			c.annotate(v1alpha1.AnnotationUndo, fmt.Sprint(c.Resource.Status().Revision, "/", c.History[c.random.IntN(len(c.History))].Name, "/", len(c.log)))
		}
		return "undo"
	case 7:
		if c.Assignments[cluster].Runs() {
			c.fail(cluster, v1alpha1.PhaseFailed)
		}
		return "fail " + cluster
	}
	for _, cluster := range c.Clusters {
		if c.Assignments[cluster.Name] != nil && cluster.Ready {
			c.succeed(cluster.Name)
		}
	}
	return "succeed"
}

func (c *chronicle) approve() {
	for _, held := range c.approveWaiting() {
		for _, cluster := range held.Clusters {
			c.approved[[2]string{cluster, held.Revision}] = true
		}
	}
}

// asked sums the CPUs of the replicas that are meant to stay.
func (c *chronicle) asked() (cpus int64) {
	for _, stored := range c.Assignments {
		if stored.Runs() && !stored.Record.Share.Leaving {
			cpus += int64(stored.Record.Share.Unit("web", 0).Target) * c.cpuOf[stored.Spec.Revision]
		}
	}
	return cpus
}

func (c *chronicle) checkedStep() string {
	before := maps.Clone(c.Assignments)
	writes := c.step()
	c.log = append(c.log, "  -> "+writes+" "+c.verdict())
	for _, cluster := range c.Clusters {
		was, is := before[cluster.Name], c.Assignments[cluster.Name]
		if !is.Runs() || (was.Runs() && was.Spec.Revision == is.Spec.Revision) {
			continue
		}
		if cluster.Holds.At(c.Now) != nil || (cluster.RequireApproval && !c.approved[[2]string{cluster.Name, is.Spec.Revision}]) {
			c.t.Fatalf("%s entered %s:\n%s", is.Spec.Revision, cluster.Name, strings.Join(c.log, "\n"))
		}
	}
	if c.asked() > c.cpus {
		c.t.Fatalf("%d CPUs of %d:\n%s", c.asked(), c.cpus, strings.Join(c.log, "\n"))
	}
	return writes
}

func TestNoHistoryPassesAQuotaAFreezeOrAnApproverAndAllEndsWellOnceTheyGiveWay(t *testing.T) {
	for seed := range uint64(300) {
		c := &chronicle{random: rand.New(rand.NewPCG(seed, 0)), cpuOf: map[string]int64{}, approved: map[[2]string]bool{}, log: []string{fmt.Sprint("seed ", seed)}}
		c.cpus = int64(4 + c.random.IntN(12))
		c.fleet = roomy(t, c.cpus, "a", "b", "c")
		c.edit("b", func(spoke *v1alpha1.SpokeCluster) { spoke.Spec.RequireApproval = seed%2 == 0 })
		c.log = append(c.log, c.applySome())
		for range 40 {
			c.checkedStep()
			c.log = append(c.log, c.act())
		}

		c.cpus, c.Now = 1000, c.Now.Add(time.Hour)
		c.limit(c.cpus)
		for name := range c.spokes {
			c.setReady(name, metav1.ConditionTrue)
		}
		c.annotate(v1alpha1.AnnotationUndo, "")
		c.apply("App", sized("", 2, 5))
		c.cpuOf[c.Draft.Revision.Name] = 5
		for range 6 {
			c.Now = c.Now.Add(time.Minute)
			c.checkedStep()
			c.approve()
			c.rest()
		}
		if got := fmt.Sprint(c.verdict(), " ", c.charged(), " ", c.Resource.Status().Holds); got != "True Ready 30 []" {
			t.Fatalf("it ends as %s:\n%s", got, strings.Join(c.log, "\n"))
		}
	}
}

func TestEachMilestoneIsToldOnce(t *testing.T) {
	const placement, rollout = "count: 1, prefer: [{clusters: [eu], weight: 1}]", "rollout: {stages: [{name: prod, requireApproval: true}]}"
	f := newFleet(t, "eu", "us")
	told := func() (reasons string) {
		f.step()
		f.step()
		for _, event := range f.events {
			reasons += flag(event.Milestone, event.Reason+flag(event.Warning, "!")+" ")
		}
		f.events = nil
		return strings.TrimSpace(reasons)
	}
	f.apply("App", sized(placement, 1, 0))
	f.rest()
	f.want("a plain create", told(), "")
	f.apply("App", sized(placement+", failover: {after: 1m}", 1, 0, rollout))
	f.silence("eu")
	f.Now = f.Now.Add(time.Minute)
	f.rest()
	f.want("a failover", told(), "FailedOver!")
	f.apply("App", sized(placement, 1, 1, rollout))
	f.want("a change", told(), "AwaitingApproval")
	f.annotate(v1alpha1.AnnotationApproved, f.Draft.Revision.Name+"/prod")
	f.want("an approval", told(), "Approved")
	f.fail("us", v1alpha1.PhaseFailed)
	f.want("a failure", told(), "RolledBack!")
	f.apply("App", sized(placement, 1, 2))
	f.rest()
	f.want("a good change", told(), "RolloutComplete")
}

func TestStallingIsToldWhenItBeginsOrHasAnotherReason(t *testing.T) {
	stalled := func(reason string) []metav1.Condition {
		if reason == "" {
			return []metav1.Condition{{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionFalse}}
		}
		return []metav1.Condition{{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: reason}}
	}
	for change, want := range map[[2]string]int{{"", "Conflict"}: 1, {"Conflict", "Conflict"}: 0, {"Conflict", "NoCapacity"}: 1, {"Conflict", ""}: 0, {"", "RolledBack"}: 0} {
		if got := decide.Stalling(stalled(change[0]), stalled(change[1])); len(got) != want {
			t.Errorf("%q: got %v", change, got)
		}
	}
}

// running describes the orders to run, as in "eu 2, us 1".
func (f *fleet) running() string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(f.Assignments)) {
		if stored := f.Assignments[name]; stored.Runs() {
			all = append(all, fmt.Sprint(name, " ", stored.Spec.Share[0].Replicas))
		}
	}
	return strings.Join(all, ", ")
}

// after lets the hub come to rest before and after some time has passed.
func (f *fleet) after(period time.Duration) {
	f.step()
	f.Now = f.Now.Add(period)
	f.rest()
	f.rest()
}

func autoscaled(placement string, least, most int) string {
	return strings.Replace(sized(placement, 1, 1), "replicas: 1", fmt.Sprintf("autoscaling: {minReplicas: %d, maxReplicas: %d}", least, most), 1)
}

func TestAFailoverGoesOnWhateverGrowthWaits(t *testing.T) {
	const two = "count: 2, failover: {after: 1m}, prefer: [{clusters: [a, b], weight: 1}]"
	const divided = two + ", replicaMode: Divide"
	manifests := func(placement string, replicas int) string {
		return fmt.Sprintf("placement: {%s}, manifests: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, "+
			"template: {spec: {containers: [{name: web, image: web, resources: {requests: {cpu: 1}}}]}}}}]", placement, replicas)
	}
	for name, c := range map[string]struct{ kind, before, after string }{
		"more replicas":           {"App", sized(two, 3, 1), sized(two, 4, 1)},
		"more clusters":           {"App", sized(two, 3, 1), sized(strings.Replace(two, "2", "3", 1), 3, 1)},
		"an autoscaler":           {"App", sized(two, 3, 1), autoscaled(two, 3, 10)},
		"a higher bound":          {"App", autoscaled(two, 3, 3), autoscaled(two, 3, 10)},
		"no more autoscaler":      {"App", autoscaled(two, 3, 3), sized(two, 9, 1)},
		"whole copies":            {"App", sized(divided, 6, 1), sized(two, 6, 1)},
		"many divided replicas":   {"App", sized(two, 3, 1), sized(divided, 40, 1)},
		"a bundle's whole copies": {"Bundle", manifests(divided, 6), manifests(two, 6)},
	} {
		f := roomy(t, 6, "a", "b", "c")
		f.apply(c.kind, c.before)
		f.rest()
		f.apply(c.kind, c.after)
		f.rest()
		f.want(name+" waiting", f.running()+" "+f.verdict(), "a 3, b 3 False QuotaExceeded stalled")
		f.silence("a")
		f.after(time.Minute)
		f.want(name+" failed over", fmt.Sprint(f.running(), " ", f.charged()), "b 3, c 3 6")
	}
}

func TestAFullQuotaChangesNothingAboutAFailoverOrItsReturn(t *testing.T) {
	for _, placement := range []string{"count: 1", "count: 2", "replicaMode: Divide", "replicaMode: Divide, count: 2"} {
		placement += ", failover: {after: 1m}"
		for _, spec := range []string{sized(placement, 5, 1), autoscaled(placement, 2, 9), autoscaled(placement, 1, 7)} {
			history := func(full bool) (states []string) {
				f := roomy(t, 1000, "a", "b", "c")
				f.apply("App", spec)
				f.rest()
				if full {
					f.limit(f.charged())
				}
				lost := slices.Min(slices.Collect(maps.Keys(f.Assignments)))
				for _, ready := range []metav1.ConditionStatus{metav1.ConditionUnknown, metav1.ConditionTrue} {
					f.setReady(lost, ready)
					for range 2 {
						f.after(time.Hour)
						states = append(states, f.running()+" "+f.verdict())
					}
				}
				return states
			}
			f := newFleet(t)
			f.want(spec, strings.Join(history(true), "; "), strings.Join(history(false), "; "))
		}
	}
}

func TestAnOldCopyStaysWhileItsReplacementHasNoRoomInTheQuota(t *testing.T) {
	const larger = "overrides: [{clusters: [c], merge: {components: [{name: web, template: {spec: {containers: [{name: web, resources: {requests: {cpu: 9}}}]}}}]}}]"
	for _, c := range []struct{ from, to, want string }{
		{"clusters: [a], count: 1, atMostOnce: true", "clusters: [c], count: 1, atMostOnce: true", "a 1"},
		{"clusters: [a], count: 1", "clusters: [c], count: 1", "a 1"},
		{"clusters: [a, b]", "clusters: [a, c, d]", "a 1, b 1"},
	} {
		f := roomy(t, 2, "a", "b", "c", "d")
		f.apply("App", sized(c.from, 1, 1, larger))
		f.rest()
		f.apply("App", sized(c.to, 1, 1, larger))
		f.after(time.Hour)
		f.want(c.to, f.running()+" "+f.verdict(), c.want+" False QuotaExceeded stalled")
		f.limit(20)
		f.rest()
		f.want(c.to+" with room", f.verdict(), "True Ready")
	}
}

func TestAMoveThatAwaitsApprovalKeepsItsRoom(t *testing.T) {
	for _, c := range [][2]string{
		{sized("clusters: [a, b]", 3, 1), sized("clusters: [a, c]", 3, 1)},
		{sized("clusters: [a], replicaMode: Divide", 6, 1), sized("clusters: [a, c], replicaMode: Divide", 6, 1)},
		{autoscaled("clusters: [a], replicaMode: Divide", 2, 6), autoscaled("clusters: [a, c], replicaMode: Divide", 2, 6)},
	} {
		f := roomy(t, 6, "a", "b", "c")
		f.edit("c", func(spoke *v1alpha1.SpokeCluster) { spoke.Spec.RequireApproval = true })
		f.apply("App", c[0])
		f.rest()
		f.apply("App", c[1])
		f.after(time.Hour)
		f.want(c[1], fmt.Sprint(f.verdict(), " ", f.charged()), "False AwaitingApproval 6")
		f.approveWaiting()
		f.rest()
		f.want(c[1]+" approved", fmt.Sprint(f.verdict(), " ", f.charged()), "True Ready 6")
	}
}

func TestScalingInMidRolloutLeavesRoomForTheRollback(t *testing.T) {
	f := roomy(t, 10, "eu")
	f.apply("App", sized("", 2, 4, "rollout: {}"))
	f.rest()
	for _, replicas := range []int{2, 4} {
		f.apply("App", sized("", replicas, 1, "rollout: {}"))
		f.step()
	}
	f.fail("eu", v1alpha1.PhaseFailed)
	f.want("the rollback", f.step(), "eu Run 2 back")
}

func TestAReplicasPathChangesNoOtherFieldBehindAnApproversBack(t *testing.T) {
	spec := func(object string, user int, top string) string {
		return fmt.Sprintf("%s manifests: [{%s, metadata: {name: web}, spec: {replicas: 5, user: %d, "+
			"template: {spec: {containers: [{name: web, image: web, resources: {requests: {cpu: 1}}}]}}}}]", top, object, user)
	}
	const dividing = "placement: {replicaMode: Divide}, divide: [{target: {name: web}, replicasPath: spec.user}],"
	for object, want := range map[string]string{
		"apiVersion: apps/v1, kind: Deployment":           "False InvalidDivision stalled",
		"apiVersion: argoproj.io/v1alpha1, kind: Rollout": "False AwaitingApproval",
	} {
		f := roomy(t, 100, "eu")
		f.edit("eu", func(spoke *v1alpha1.SpokeCluster) { spoke.Spec.RequireApproval = true })
		f.apply("Bundle", spec(object, 1000, ""))
		f.rest()
		f.approveWaiting()
		f.rest()
		f.apply("Bundle", spec(object, 1, dividing))
		f.rest()
		f.want(object, fmt.Sprint(f.verdict(), f.Assignments["eu"].Spec.Divided), want+"[]")
		f.approveWaiting()
		f.rest()
		f.want(object+" is charged for its replicas", fmt.Sprint(f.charged()), "5")
	}
}

// The hub pays this for each other resource of a namespace with a FleetQuota, whenever one of them grows.
func BenchmarkChargingAResourceOnThreeClusters(b *testing.B) {
	f := roomy(b, 100, "a", "b", "c")
	f.apply("App", sized("", 2, 1))
	f.rest()
	for b.Loop() {
		f.charged()
	}
}
