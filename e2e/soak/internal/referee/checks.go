package referee

import (
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// checkDeletion wants an Intent that has no place for the thing, and that its cluster had not left behind.
func (r *Referee) checkDeletion(t *thing) {
	if r.tidied[t.uid] {
		return
	}
	if t.kind == KindWorker {
		r.checkWorkerDeletion(t)
		return
	}
	reached, roams := r.reached[share{t.owner, t.cluster}], false
	for _, intent := range r.intents[t.owner] {
		roams = roams || len(intent.Objects) > 0 && intent.roams()
		if intent.tick >= reached && (!intent.keeps(t) || intent.Shrinks) {
			r.counts[Deletion]++
			return
		}
	}
	if !roams || t.kind == KindStep {
		r.expect(Deletion, false, "the %s was deleted, and every spec since intent %d has it there", t, reached)
		return
	}
	r.later(func() {
		replaced := r.held(t.born, func(f fact) bool { return f.kind == t.kind && f.name == t.name && f.cluster != t.cluster })
		r.expect(Deletion, replaced, "the %s was deleted, with no healthy copy on another cluster", t)
	})
}

// checkWorkerDeletion is about the workers that a user has been given. The others are nave's to retire.
func (r *Referee) checkWorkerDeletion(t *thing) {
	if t.session == "" {
		return
	}
	session := v1alpha1.ResourceID{Kind: assignment.KindSession, Namespace: t.key.Namespace, Name: t.session}
	intent := r.latest(session.String())
	r.later(func() {
		if r.reported[worker{t.cluster, t.key.Name}] != "" {
			r.expect(Deletion, intent.Gone || intent.Expires, "the %s was deleted from under the Session %s", t, t.session)
		}
	})
}

func (r *Referee) checkStart(t *thing) {
	run, check := t.fact, Jobs
	switch wanted, _ := r.firstWish(t); {
	case t.kind == KindStep:
		run.cluster, check = "", Steps
	case t.kind != kindJob:
		return
	case wanted.Once:
		run.cluster = ""
	}
	r.expect(check, !r.started[run], "the %s has run before", t)
	r.started[run] = true
}

// firstWish returns what the first Intent that named a thing said of it.
func (r *Referee) firstWish(t *thing) (Object, Intent) {
	for _, intent := range r.intents[t.owner] {
		if wanted, listed := intent.object(t.kind, t.name); listed {
			return wanted, intent
		}
	}
	return Object{}, Intent{}
}

// Approve records that the version in a state of a resource may enter the second stage. It must come before the
// approval is written.
func (r *Referee) Approve(resource *Resource) {
	r.mu.Lock()
	defer r.mu.Unlock()
	intent, _ := r.intentOf(resource)
	for _, object := range intent.Objects {
		r.approved[[2]string{intent.ID.String(), object.Version}] = true
	}
}

func (r *Referee) checkStage(t *thing) {
	_, intent := r.firstWish(t)
	if intent.Canary == "" || intent.Canary == t.cluster || t.version == "" {
		return
	}
	approved := r.approved[[2]string{t.owner, t.version}]
	r.later(func() {
		proven := !slices.ContainsFunc(intent.Objects, func(o Object) bool {
			return !r.held(0, func(f fact) bool { return f.cluster == intent.Canary && f.name == o.Name && f.version == t.version })
		})
		r.expect(Stages, approved && proven, "the %s is in the second stage: approved %t, healthy on %s %t", t, approved, intent.Canary, proven)
	})
}

func (r *Referee) checkWorker(session *Resource) {
	at := worker{session.Status.Cluster, session.Status.Pod}
	if other := r.reported[at]; other != session.Name {
		r.expect(Claims, other == "", "the Sessions %s and %s both have the worker %s on %s", other, session.Name, at.pod, at.cluster)
		r.reported[at] = session.Name
	}
}

// checkReady judges a status that says Ready of the generation that an Intent has written.
func (r *Referee) checkReady(resource *Resource, intent Intent) {
	status := resource.Status
	switch resource.Kind {
	case assignment.KindWorkflow, assignment.KindMonitor:
		// They run nothing themselves.
	case assignment.KindSession:
		r.expect(Readiness, r.claimed[worker{status.Cluster, status.Pod}] == resource.Name,
			"%s is Ready, and has not claimed %q on %s", intent.ID, status.Pod, status.Cluster)
	case assignment.KindWorkflowRun:
		r.checkShare(intent, v1alpha1.ClusterStatus{Name: status.Cluster})
	default:
		var replicas int32
		for _, row := range status.Clusters {
			r.checkShare(intent, row)
			at := share{intent.ID.String(), row.Name}
			r.reached[at], replicas = max(r.reached[at], intent.tick), replicas+row.Replicas
		}
		short := slices.ContainsFunc(intent.Objects, func(o Object) bool { return o.Divided && replicas < o.Replicas })
		r.expect(Readiness, len(status.Clusters) > 0 && !short, "%s is Ready with %d replicas on %d clusters", intent.ID, replicas, len(status.Clusters))
	}
}

// checkShare wants each object to have been healthy there, as the Intent has it, at some time since that was written.
func (r *Referee) checkShare(intent Intent, row v1alpha1.ClusterStatus) {
	var lacking []Object
	cordoned := r.facts[cordonOf(row.Name)] > intent.tick
	for _, o := range intent.Objects {
		if !r.held(intent.tick, func(f fact) bool {
			wanted := o.on(row)
			if cordoned && !o.Divided {
				// A cordoned cluster gets the new content, and no more replicas than it had.
				wanted.replicas = min(wanted.replicas, f.replicas)
			}
			return o.proves(f, wanted)
		}) {
			lacking = append(lacking, o)
		}
	}
	r.expect(Readiness, len(lacking) == 0, "%s is Ready at intent %d, and %s has not had %+v", intent.ID, intent.tick, row.Name, lacking)
}

// on returns the fact that makes the object healthy on one cluster of a status.
func (o Object) on(row v1alpha1.ClusterStatus) fact {
	wanted := fact{cluster: row.Name, kind: o.Kind, name: o.Name, version: o.Version, replicas: o.Replicas}
	if o.Divided {
		wanted.replicas = row.Replicas
	}
	return wanted
}

func (o Object) proves(known, wanted fact) bool {
	if o.Once {
		known.cluster = wanted.cluster
	}
	return known == wanted
}
