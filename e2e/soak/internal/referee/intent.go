package referee

import (
	"slices"
	"strconv"

	"nave.dev/nave/api/v1alpha1"
)

const (
	// AnnotationIntent holds what Referee.Intend returned for a resource's spec.
	AnnotationIntent = "soak.nave.dev/intent"
	// LabelVersion holds the version of an object that has no pods. For others it is the tag of their image.
	LabelVersion = "soak.nave.dev/version"
)

// Kinds of pods, beside Kubernetes' kinds.
const (
	// KindWorker is named after its pool.
	KindWorker = "Worker"
	// KindStep is named RUN/STEP.
	KindStep = "Step"
)

// Object is something that a resource should have on its clusters.
type Object struct {
	Kind, Name, Version string
	// Replicas are a Deployment's: for each cluster, or for all of them if it is Divided.
	Replicas int32
	Divided  bool
	// Once marks a Job that runs on one cluster for all.
	Once bool
}

// Intent is what a user has asked of one resource. The checks go by these, and not by what nave has made of them.
type Intent struct {
	ID v1alpha1.ResourceID
	// Gone says that the resource is being deleted.
	Gone    bool
	Objects []Object
	// Clusters are those that it has to be on. Without any it roams: drains, labels and silence may move it.
	Clusters []string
	// Shrinks says that a resource which roams has fewer replicas than before, and may lose a cluster for that.
	Shrinks bool
	// Canary, if set, is the cluster of the first stage. All others are in a second one that requires approval.
	Canary string
	// Expires marks a Session whose ttl ends during the test.
	Expires bool
	// Counts names the Deployment whose pods a Monitor selects.
	Counts string

	tick int
}

// Intend records an Intent. It must come before the write that it describes.
func (r *Referee) Intend(intent Intent) (annotation string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	intent.tick = r.tick()
	r.intents[intent.ID.String()] = append(r.intents[intent.ID.String()], intent)
	return strconv.Itoa(intent.tick)
}

// intentOf returns the Intent that a state of a resource was written for.
func (r *Referee) intentOf(resource *Resource) (Intent, bool) {
	tick, _ := strconv.Atoi(resource.Annotations[AnnotationIntent])
	all := r.intents[resource.ID().String()]
	if i := slices.IndexFunc(all, func(intent Intent) bool { return intent.tick == tick }); i >= 0 {
		return all[i], true
	}
	return Intent{}, false
}

func (r *Referee) latest(owner string) Intent {
	if all := r.intents[owner]; len(all) > 0 {
		return all[len(all)-1]
	}
	return Intent{Gone: true}
}

func (i Intent) roams() bool { return len(i.Clusters) == 0 }

func (i Intent) object(kind, name string) (Object, bool) {
	if at := slices.IndexFunc(i.Objects, func(o Object) bool { return o.Kind == kind && o.Name == name }); at >= 0 {
		return i.Objects[at], true
	}
	return Object{}, false
}

// keeps reports whether the Intent has a place for a thing. A Job is replaced, and not edited, when its version changes.
func (i Intent) keeps(t *thing) bool {
	if i.Gone || (!i.roams() && !slices.Contains(i.Clusters, t.cluster)) {
		return false
	}
	wanted, listed := i.object(t.kind, t.name)
	return listed && (t.kind != kindJob || wanted.Version == t.version)
}
