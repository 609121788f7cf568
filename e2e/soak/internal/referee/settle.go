package referee

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// Unsettled lists all in which the fleet differs from the latest Intents.
func (r *Referee) Unsettled() (differences []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, owner := range slices.Sorted(maps.Keys(r.intents)) {
		if difference := r.unsettled(r.latest(owner), r.resources[owner]); difference != "" {
			differences = append(differences, owner+" "+difference)
		}
	}
	for _, t := range r.things {
		if !r.belongs(t) {
			differences = append(differences, fmt.Sprintf("the %s is left over", t))
		}
	}
	for _, spoke := range r.spokes {
		cluster := r.resources["SpokeCluster/"+spoke]
		if cluster == nil || !cluster.Holds(v1alpha1.ConditionReady) {
			differences = append(differences, spoke+" is not Ready")
		}
	}
	return differences
}

// Records lists the Assignments, revisions and parts that nave keeps.
func (r *Referee) Records() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.internal))
}

func (r *Referee) unsettled(intent Intent, resource *Resource) string {
	switch {
	case intent.Gone && resource == nil:
		return ""
	case resource == nil:
		return "is missing"
	case intent.Gone:
		return "is still there: " + resource.verdict()
	case intent.Expires && resource.Status.Phase == string(v1alpha1.SessionExpired):
		return ""
	case intent.Expires || !resource.Holds(v1alpha1.ConditionReady):
		return "has " + resource.verdict()
	case intent.Counts != "" && resource.Status.ReadyPods != r.replicasOf(intent.Counts):
		return fmt.Sprintf("counts %d of %d pods", resource.Status.ReadyPods, r.replicasOf(intent.Counts))
	}
	var clusters []string
	var replicas int32
	for _, row := range resource.Status.Clusters {
		clusters, replicas = append(clusters, row.Name), replicas+row.Replicas
		for _, o := range intent.Objects {
			if o.Kind != kindJob && !r.runs(o.on(row)) {
				return fmt.Sprintf("lacks %+v on %s", o, row.Name)
			}
		}
	}
	if slices.ContainsFunc(intent.Objects, func(o Object) bool { return o.Divided && o.Replicas != replicas }) {
		return fmt.Sprintf("has %d replicas", replicas)
	}
	if slices.Sort(clusters); !intent.roams() && !slices.Equal(clusters, intent.Clusters) {
		return fmt.Sprintf("is on %v, and not on %v", clusters, intent.Clusters)
	}
	return ""
}

func (r *Referee) replicasOf(deployment string) (replicas int32) {
	for _, t := range r.things {
		if t.name == deployment {
			replicas += t.replicas
		}
	}
	return replicas
}

func (r *Referee) runs(wanted fact) bool {
	for _, t := range r.things {
		if t.fact == wanted && t.healthy && !t.going && t.session == "" {
			return true
		}
	}
	return false
}

func (r *Referee) belongs(t *thing) bool {
	if t.session != "" {
		id := v1alpha1.ResourceID{Kind: assignment.KindSession, Namespace: t.key.Namespace, Name: t.session}
		session := r.resources[id.String()]
		return session != nil && session.Holds(v1alpha1.ConditionReady) && session.Status.Cluster == t.cluster && session.Status.Pod == t.key.Name
	}
	intent, resource := r.latest(t.owner), r.resources[t.owner]
	if wanted, _ := intent.object(t.kind, t.name); resource == nil || t.going || !intent.keeps(t) || wanted.Version != t.version {
		return false
	}
	return resource.Status.Cluster == t.cluster ||
		slices.ContainsFunc(resource.Status.Clusters, func(row v1alpha1.ClusterStatus) bool { return row.Name == t.cluster })
}

// Litter is a Job, or a step's pod, that has finished.
type Litter struct {
	Cluster string
	Object  client.Object
}

// Tidy returns the Litter that the hub has reported the end of, and excuses its deletion. Once that is gone, nothing
// but nave's memory keeps it from running again.
func (r *Referee) Tidy() (all []Litter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.things {
		if !t.healthy || r.tidied[t.uid] || !r.reportedDone(t) {
			continue
		}
		identity := metav1.ObjectMeta{Namespace: t.key.Namespace, Name: t.key.Name, UID: t.uid}
		litter := Litter{Cluster: t.cluster, Object: &corev1.Pod{ObjectMeta: identity}}
		if t.kind == kindJob {
			litter.Object = &batchv1.Job{ObjectMeta: identity}
		}
		all, r.tidied[t.uid] = append(all, litter), true
	}
	return all
}

func (r *Referee) reportedDone(t *thing) bool {
	if t.kind == kindJob {
		return slices.ContainsFunc(r.intents[t.owner], func(intent Intent) bool {
			return intent.tick == r.reached[share{t.owner, t.cluster}] && intent.keeps(t)
		})
	}
	run := cmp.Or(r.resources[t.owner], &Resource{})
	return t.kind == KindStep && slices.ContainsFunc(run.Status.Steps, func(step v1alpha1.StepStatus) bool {
		return step.Phase == v1alpha1.StepSucceeded && strings.HasSuffix(t.name, "/"+step.Name)
	})
}
