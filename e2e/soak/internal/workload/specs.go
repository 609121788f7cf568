package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/soak/internal/dice"
	"nave.dev/nave/e2e/soak/internal/referee"
	"nave.dev/nave/pkg/assignment"
)

const (
	secret = "keys"
	// roaming follows a label, leaves a drained cluster, and fails over at once. A failback would come a minute later.
	roaming = "clusterSelector: {matchLabels: {" + labelZone + ": in}}, failover: {after: 1s, failback: Never}"
)

func (u *User) addSlots() {
	add := func(kind, name string, next func(*slot) (string, referee.Intent)) *slot {
		s := &slot{id: v1alpha1.ResourceID{Kind: kind, Namespace: namespace, Name: name}, next: next, random: rand.New(rand.NewPCG(u.random.Uint64(), 0))}
		u.slots = append(u.slots, s)
		return s
	}
	add(assignment.KindApp, "shop", u.shop)
	add(assignment.KindApp, "ledger", u.ledger)
	add(assignment.KindApp, "divided", u.divided)
	add(assignment.KindApp, "single", u.single)
	u.staged = add(assignment.KindApp, "staged", u.stagedApp)
	add(assignment.KindBundle, "site", u.bundle)
	add(assignment.KindClusterBundle, "roles", u.clusterBundle).id.Namespace = ""
	add(assignment.KindWorkerPool, "shells", u.pool)
	add(assignment.KindWorkflow, "flow", u.workflow)
	add(assignment.KindMonitor, "watch", u.monitor)
}

// pinned is a placement that nothing but an edit takes off a cluster.
func pinned(clusters []string) string {
	return flow.Map(flow.List("clusters", clusters...), "tolerations: [{key: "+v1alpha1.TaintDrain+", operator: Exists}]")
}

// someClusters returns them all for a slot's first spec.
func (u *User) someClusters(s *slot) []string {
	if !s.made {
		return u.fleet.Spokes()
	}
	return dice.Some(s.random, u.fleet.Spokes()...)
}

// versionOf returns a new version for an object, or as often the one that it has.
func (u *User) versionOf(s *slot, name string) string {
	if i := slices.IndexFunc(s.last.Objects, func(o referee.Object) bool { return o.Name == name }); i >= 0 && s.random.IntN(2) == 0 {
		return s.last.Objects[i].Version
	}
	return u.version()
}

func (u *User) deployment(s *slot, component string, mostReplicas int32) referee.Object {
	name := s.id.Name + "-" + component
	return referee.Object{Kind: "Deployment", Name: name, Version: u.versionOf(s, name), Replicas: 1 + s.random.Int32N(mostReplicas)}
}

func (u *User) job(s *slot) referee.Object {
	name := s.id.Name + "-setup"
	return referee.Object{Kind: "Job", Name: name, Version: u.versionOf(s, name)}
}

// component returns the component that makes a Deployment or a Job.
func component(o referee.Object, template func(string, ...string) string, fields ...string) string {
	_, name, _ := strings.Cut(o.Name, "-")
	fields = append(fields, "type: "+o.Kind, template("work:"+o.Version))
	if o.Replicas > 0 {
		fields = append(fields, fmt.Sprint("replicas: ", o.Replicas))
	}
	return flow.Component(name, fields...)
}

// shop changes its clusters and its components. It has a Job, a Service, and a Secret that follows it.
func (u *User) shop(s *slot) (string, referee.Intent) {
	clusters, job, web, extra := u.someClusters(s), u.job(s), u.deployment(s, "web", 2), u.deployment(s, "extra", 1)
	if slices.ContainsFunc(clusters, func(cluster string) bool { return !slices.Contains(s.last.Clusters, cluster) }) {
		// A cluster that comes back runs the Job again, and rightly.
		job.Version = u.version()
	}
	withSecret := func(image string, _ ...string) string {
		return flow.Pods(image, "envFrom: [{secretRef: {name: "+secret+"}}]")
	}
	components := []string{component(job, flow.Pods), component(web, withSecret, "dependsOn: [setup]", "service: {ports: [{port: 80}]}")}
	objects := []referee.Object{job, web, {Kind: "Service", Name: web.Name}, {Kind: "Secret", Name: s.id.Name + "-" + secret}}
	if s.random.IntN(2) == 0 {
		components, objects = append(components, component(extra, flow.Pods)), append(objects, extra)
	}
	return flow.App(s.id.Name, pinned(clusters), flow.Components(components...)), referee.Intent{Clusters: clusters, Objects: objects}
}

// ledger has a Job that runs once for the fleet.
func (u *User) ledger(s *slot) (string, referee.Intent) {
	job, web := u.job(s), u.deployment(s, "web", 1)
	job.Once = true
	components := flow.Components(component(job, flow.Pods, "job: {scope: Once}"), component(web, flow.Pods, "dependsOn: [setup]"))
	return flow.App(s.id.Name, pinned(u.fleet.Spokes()), components), referee.Intent{Clusters: u.fleet.Spokes(), Objects: []referee.Object{job, web}}
}

func (u *User) divided(s *slot) (string, referee.Intent) {
	web := u.deployment(s, "web", 5)
	web.Divided = true
	shrinks := slices.ContainsFunc(s.last.Objects, func(o referee.Object) bool { return o.Replicas > web.Replicas })
	return flow.App(s.id.Name, flow.Map(roaming, "replicaMode: Divide"), flow.Components(component(web, flow.Pods))),
		referee.Intent{Objects: []referee.Object{web}, Shrinks: shrinks}
}

func (u *User) single(s *slot) (string, referee.Intent) {
	web := u.deployment(s, "web", 2)
	return flow.App(s.id.Name, flow.Map(roaming, "count: 1"), flow.Components(component(web, flow.Pods))), referee.Intent{Objects: []referee.Object{web}}
}

// stagedApp goes to a canary first. Now and then its pods never start, and it is rolled back.
func (u *User) stagedApp(s *slot) (string, referee.Intent) {
	spokes, job, web, template := u.fleet.Spokes(), u.job(s), u.deployment(s, "web", 1), flow.Pods
	// One version for both names the revision on a spoke.
	job.Version = u.version()
	web.Version = job.Version
	// An early approval leaves only the canary's health to hold the second stage, and a late one only itself.
	u.approveEarly = s.random.IntN(2) == 0
	deadline := "progressDeadline: 1m"
	s.broken = s.random.IntN(5) == 0 && s.exists && !s.broken
	if s.broken {
		template, deadline = flow.ManualPods, "progressDeadline: 2s"
	}
	rollout := flow.Map(deadline,
		flow.List("stages", flow.Component("canary", flow.List("clusters", spokes[0])), flow.Component("prod", "requireApproval: true")))
	return flow.App(s.id.Name, pinned(spokes), "rollout: "+rollout, flow.Components(component(job, flow.Pods), component(web, template))),
		referee.Intent{Clusters: spokes, Canary: spokes[0], Objects: []referee.Object{job, web}}
}

// followRollout starts the next rollout once the last has ended, or now and then sooner. Until then it approves.
func (u *User) followRollout(ctx context.Context) error {
	asks := func(stage v1alpha1.StageStatus) bool { return stage.Phase == v1alpha1.StageAwaitingApproval }
	switch app := u.referee.Resource(u.staged.id); {
	case app == nil:
	case app.Holds(v1alpha1.ConditionReady) || app.Holds(v1alpha1.ConditionStalled) || u.staged.random.IntN(40) == 0:
		return u.edit(ctx, u.staged)
	case u.approveEarly || (app.Status.Rollout != nil && slices.ContainsFunc(app.Status.Rollout.Stages, asks)):
		return u.approve(ctx)
	}
	return nil
}

// approve lets the staged App's newest revision into its second stage, whether or not it is that stage's turn.
func (u *User) approve(ctx context.Context) error {
	app := u.referee.Resource(u.staged.id)
	if app == nil || app.Status.ObservedGeneration != app.Generation {
		return nil
	}
	approval := app.Status.Revision + "/prod"
	if app.Annotations[v1alpha1.AnnotationApproved] == approval {
		return nil
	}
	u.referee.Approve(app)
	return u.patch(ctx, u.staged.id, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationApproved, approval))
}

func (u *User) monitor(s *slot) (string, referee.Intent) {
	app := dice.Pick(s.random, "shop", "divided", "single")
	selector := fmt.Sprintf("selector: {matchLabels: {%s: %s, %s: web}}", v1alpha1.LabelApp, app, v1alpha1.LabelComponent)
	return flow.Resource(s.id.Kind, s.id.Name, "placement: {}", selector), referee.Intent{Clusters: u.fleet.Spokes(), Counts: app + "-web"}
}

// manifests returns a bundle of one or two objects of a kind, on some of the clusters.
func (u *User) manifests(s *slot, apiVersion, kind string) (string, referee.Intent) {
	intent := referee.Intent{Clusters: u.someClusters(s)}
	var manifests []string
	for _, name := range dice.Some(s.random, s.id.Name+"-a", s.id.Name+"-b") {
		object := referee.Object{Kind: kind, Name: name, Version: u.versionOf(s, name)}
		intent.Objects = append(intent.Objects, object)
		manifests = append(manifests,
			fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {%s: %s}}}", apiVersion, kind, name, referee.LabelVersion, object.Version))
	}
	return flow.Resource(s.id.Kind, s.id.Name, "placement: "+pinned(intent.Clusters), flow.List("manifests", manifests...)), intent
}

func (u *User) bundle(s *slot) (string, referee.Intent) {
	return u.manifests(s, "v1", "ConfigMap")
}

func (u *User) clusterBundle(s *slot) (string, referee.Intent) {
	return u.manifests(s, "rbac.authorization.k8s.io/v1", "ClusterRole")
}
