package referee

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
)

const kindJob = "Job"

var (
	decoder = serializer.NewCodecFactory(kube.Scheme).UniversalDeserializer()
	// delivered names the folders of etcd in which the test's resources have objects.
	delivered = []string{"deployments", "jobs", "pods", "configmaps", "secrets", "services", "clusterroles"}
)

// Resource is what the checks read of any of nave's kinds on the hub.
type Resource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		v1alpha1.FleetStatus `json:",inline"`
		Phase                string                `json:"phase"`
		Cluster              string                `json:"cluster"`
		Pod                  string                `json:"pod"`
		ReadyPods            int32                 `json:"readyPods"`
		Steps                []v1alpha1.StepStatus `json:"steps"`
	} `json:"status"`
}

// ID returns its identity.
func (r *Resource) ID() v1alpha1.ResourceID {
	return v1alpha1.ResourceID{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Holds reports whether a condition is true of its present generation.
func (r *Resource) Holds(condition string) bool {
	found := meta.FindStatusCondition(r.Status.Conditions, condition)
	return found != nil && found.Status == metav1.ConditionTrue && found.ObservedGeneration == r.Generation
}

func (r *Resource) verdict() string {
	if ready := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return fmt.Sprintf("Ready=%s at generation %d of %d: %s: %s", ready.Status, ready.ObservedGeneration, r.Generation, ready.Reason, ready.Message)
	}
	return "no status"
}

// thing is one state of an object that nave has made on a spoke.
type thing struct {
	fact
	uid   types.UID
	owner string
	key   client.ObjectKey
	// healthy says that it serves in full, or has run to its end.
	healthy, going bool
	// session is that of a claimed worker.
	session string
	born    int
}

func (t *thing) String() string {
	return fmt.Sprintf("%s %s (version %s) of %s on %s", t.kind, t.key.Name, t.version, t.owner, t.cluster)
}

func (r *Referee) see(cluster string, event *clientv3.Event) error {
	path, gone, value := strings.Split(string(event.Kv.Key), "/"), event.Type == clientv3.EventTypeDelete, event.Kv.Value
	if gone {
		value = event.PrevKv.Value
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(path) < 4:
	case path[2] == "controllerrevisions" || path[3] == "assignments" || strings.HasPrefix(path[len(path)-1], "nave-part-"):
		r.seeInternal(cluster, string(event.Kv.Key), value, gone)
	case cluster == testbed.Hub && path[2] == v1alpha1.GroupVersion.Group:
		resource := &Resource{}
		if err := json.Unmarshal(value, resource); err != nil {
			return err
		}
		r.seeResource(resource, gone)
	case cluster != testbed.Hub && slices.Contains(delivered, path[2]):
		decoded, kind, err := decoder.Decode(value, nil, nil)
		if object, is := decoded.(client.Object); is && object.GetAnnotations()[v1alpha1.AnnotationOwner] != "" {
			r.seeThing(thingOf(cluster, kind.Kind, object), gone)
		}
		return err
	}
	return nil
}

func (r *Referee) seeInternal(cluster, key string, value []byte, gone bool) {
	name := key + " on " + cluster
	r.internal[name] = true
	if gone {
		delete(r.internal, name)
	}
	var a v1alpha1.Assignment
	if json.Unmarshal(value, &a) == nil {
		r.note("%s: Assignment %s/%s gone=%t: %s %d %s %v, answered %d %s %s",
			cluster, a.Namespace, a.Name, gone, a.Spec.State, a.Spec.Sequence, a.Spec.Revision, a.Spec.Share, a.Status.Sequence, a.Status.Phase, a.Status.Message)
	}
}

func thingOf(cluster, kind string, object client.Object) *thing {
	labels := object.GetLabels()
	t := &thing{
		fact: fact{cluster: cluster, kind: kind, name: object.GetName(), version: labels[LabelVersion]},
		uid:  object.GetUID(), owner: object.GetAnnotations()[v1alpha1.AnnotationOwner], key: client.ObjectKeyFromObject(object),
		healthy: true, going: object.GetDeletionTimestamp() != nil,
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		t.version, t.replicas = tagOf(o.Spec.Template.Spec), *o.Spec.Replicas
		t.healthy = o.Status.ObservedGeneration == o.Generation &&
			o.Status.Replicas == t.replicas && o.Status.UpdatedReplicas == t.replicas && o.Status.AvailableReplicas == t.replicas
	case *batchv1.Job:
		t.version, t.healthy = tagOf(o.Spec.Template.Spec), o.Status.CompletionTime != nil
	case *corev1.Secret:
		// The copy's name ends in a hash.
		t.name = t.name[:max(strings.LastIndex(t.name, "-"), 0)]
	case *corev1.Pod:
		if pool := labels[v1alpha1.LabelPool]; pool != "" {
			t.kind, t.name, t.version, t.session = KindWorker, pool, tagOf(o.Spec), labels[v1alpha1.LabelSession]
			t.healthy = o.Status.Phase == corev1.PodRunning
		} else {
			t.kind, t.name = KindStep, labels[v1alpha1.LabelRun]+"/"+labels[v1alpha1.LabelStep]
			t.healthy = o.Status.Phase == corev1.PodSucceeded
		}
	}
	return t
}

func tagOf(pod corev1.PodSpec) string {
	_, tag, _ := strings.Cut(pod.Containers[0].Image, ":")
	return tag
}

func (r *Referee) seeThing(t *thing, gone bool) {
	before := r.things[t.uid]
	t.born, t.going = r.tick(), t.going || gone
	if before != nil {
		t.born = before.born
	}
	r.things[t.uid] = t
	if gone {
		delete(r.things, t.uid)
	}
	if before != nil && *before == *t {
		return
	}
	r.note("%s: replicas=%d healthy=%t going=%t session=%q", t, t.replicas, t.healthy, t.going, t.session)
	r.remember(before, t)
	if before == nil {
		r.checkStart(t)
	}
	if before == nil || before.version != t.version {
		r.checkStage(t)
	}
	if before != nil && before.session != t.session {
		r.expect(Claims, before.session == "", "the %s went from the Session %s to %q", t, before.session, t.session)
	}
	if t.going && (before == nil || !before.going) {
		r.checkDeletion(t)
	}
}

func (r *Referee) seeResource(resource *Resource, gone bool) {
	id := resource.ID().String()
	r.resources[id] = resource
	if gone {
		delete(r.resources, id)
	}
	if cordon := cordonOf(resource.Name); resource.Spec.Unschedulable {
		r.facts[cordon] = math.MaxInt
	} else if resource.Kind == "SpokeCluster" && r.facts[cordon] == math.MaxInt {
		r.facts[cordon] = r.tick()
	}
	r.note("hub: %s intent=%s gone=%t: %s", id, resource.Annotations[AnnotationIntent], gone, resource.verdict())
	if intent, known := r.intentOf(resource); known && resource.DeletionTimestamp == nil && resource.Holds(v1alpha1.ConditionReady) {
		r.later(func() { r.checkReady(resource, intent) })
	}
	if resource.Status.Pod != "" {
		r.checkWorker(resource)
	}
}

// Resource returns the last state of a resource that was seen, or nil.
func (r *Referee) Resource(id v1alpha1.ResourceID) *Resource {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resources[id.String()]
}
