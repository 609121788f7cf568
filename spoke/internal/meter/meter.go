// Package meter measures what each resource has reserved on the spoke, and runs Monitors. Every pod, PersistentVolumeClaim and
// Service is owned by at most one resource: the one that created it, or else the first Monitor, by name, that selects it.
package meter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/usage"
	"nave.dev/nave/spoke/internal/pods"
)

// Meter knows which resource owns which objects. All of that follows from the stored Assignments, so it is in memory only.
type Meter struct {
	pods      *pods.Index
	informers []cache.SharedIndexInformer
	// resurvey asks for another pass over a Monitor.
	resurvey func(v1alpha1.ResourceID)

	mu       sync.Mutex
	listener func(v1alpha1.ResourceID)
	owned    map[v1alpha1.ResourceID][]assignment.Ref
	owners   map[assignment.Ref]v1alpha1.ResourceID
	// monitors is by namespace and name.
	monitors map[string]map[string]*watcher
}

// watcher is one Monitor.
type watcher struct {
	selector labels.Selector
	found    *v1alpha1.UsageReport
}

// New returns a Meter that fills once mgr leads. It calls resurvey, which must not block, with each Monitor that may
// find something new.
func New(mgr manager.Manager, index *pods.Index, resurvey func(v1alpha1.ResourceID)) (*Meter, error) {
	m := &Meter{
		pods: index, resurvey: resurvey, listener: func(v1alpha1.ResourceID) {},
		owned: map[v1alpha1.ResourceID][]assignment.Ref{}, owners: map[assignment.Ref]v1alpha1.ResourceID{}, monitors: map[string]map[string]*watcher{},
	}
	for resource, example := range map[string]runtime.Object{"persistentvolumeclaims": &corev1.PersistentVolumeClaim{}, "services": &corev1.Service{}} {
		informer, err := pods.WatchAll(mgr, resource, example, trimItem, itemIndexers())
		if err != nil {
			return nil, err
		}
		_, err = informer.AddEventHandler(kube.OnChange(func(before, after *item) {
			t := cmp.Or(after, before)
			m.changed(t.Namespace, t.refs())
		}))
		if err != nil {
			return nil, fmt.Errorf("watch %s: %w", resource, err)
		}
		m.informers = append(m.informers, informer)
	}
	index.OnChange(func(pod *pods.Pod) { m.changed(pod.Namespace, pod.Refs()) })
	return m, nil
}

// WaitForSync returns once the Meter has seen all that the cluster has, or ctx has ended.
func (m *Meter) WaitForSync(ctx context.Context) error {
	for _, informer := range m.informers {
		if !informer.HasSynced() && !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return fmt.Errorf("wait for the list of PersistentVolumeClaims and Services: %w", ctx.Err())
		}
	}
	return m.pods.WaitForSync(ctx)
}

// Listen sets the function that is called with each resource whose usage may have changed. It must not block.
func (m *Meter) Listen(listener func(v1alpha1.ResourceID)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listener = listener
}

func (m *Meter) changed(namespace string, refs []assignment.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ref := range refs {
		if owner, isOwned := m.owners[ref]; isOwned {
			m.listener(owner)
		}
	}
	m.resurveyAll(namespace)
}

func (m *Meter) resurveyAll(namespace string) {
	for name := range m.monitors[namespace] {
		m.resurvey(v1alpha1.ResourceID{Kind: assignment.KindMonitor, Namespace: namespace, Name: name})
	}
}

// Track takes in the phase of a resource's share, and the objects that the share manages. The name of a
// PersistentVolumeClaim among them may be the prefix of a StatefulSet's.
func (m *Meter) Track(id v1alpha1.ResourceID, phase v1alpha1.AssignmentPhase, managed []assignment.Ref) {
	var refs []assignment.Ref
	for _, ref := range managed {
		if slices.Contains(reserving[ref.Group], ref.Kind) {
			refs = append(refs, assignment.Ref{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	if id.Kind == assignment.KindWorkerPool || id.Kind == assignment.KindSession || id.Kind == assignment.KindWorkflowRun {
		// Their pods are in no inventory, and name the resource in a label.
		refs = append(refs, assignment.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case id.Kind == assignment.KindMonitor && phase != v1alpha1.PhaseReady:
		// A Monitor that is not ready has not looked, so what it saw earlier is no longer known to be there.
		m.forgetMonitor(id)
	case phase == v1alpha1.PhaseFinished:
		m.setOwned(id, nil)
	default:
		m.setOwned(id, refs)
	}
}

// reserving lists, by API group, the kinds whose objects reserve something or have pods that do.
var reserving = map[string][]string{
	"":      {"Pod", "ReplicationController", kindPVC, kindService},
	"apps":  {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"},
	"batch": {"Job", "CronJob"},
}

func (m *Meter) setOwned(id v1alpha1.ResourceID, refs []assignment.Ref) {
	before, touched := m.owned[id], map[string]bool{}
	if !slices.Equal(before, refs) {
		for _, ref := range before {
			touched[ref.Namespace] = true
			if m.owners[ref] == id {
				delete(m.owners, ref)
				m.tellPoolsOf(ref)
			}
		}
		delete(m.owned, id)
		if len(refs) > 0 {
			m.owned[id] = refs
		}
	}
	for _, ref := range refs {
		if _, isOwned := m.owners[ref]; !isOwned {
			m.owners[ref], touched[ref.Namespace] = id, true
			m.tellPoolsOf(ref)
		}
	}
	for namespace := range touched {
		m.resurveyAll(namespace)
	}
}

// tellPoolsOf notifies each pool that has a worker under ref, since ref's owner has changed.
func (m *Meter) tellPoolsOf(ref assignment.Ref) {
	for _, pod := range m.pods.Under(ref) {
		if pod.Pool != "" {
			m.listener(v1alpha1.ResourceID{Kind: assignment.KindWorkerPool, Namespace: pod.Namespace, Name: pod.Pool})
		}
	}
}

func (m *Meter) forgetMonitor(id v1alpha1.ResourceID) {
	if m.monitors[id.Namespace][id.Name] == nil {
		return
	}
	delete(m.monitors[id.Namespace], id.Name)
	if len(m.monitors[id.Namespace]) == 0 {
		delete(m.monitors, id.Namespace)
	}
	m.resurveyAll(id.Namespace)
}

// ownerOf returns the owner of the first of the refs that has one.
func (m *Meter) ownerOf(refs []assignment.Ref) (owner v1alpha1.ResourceID, isOwned bool) {
	for _, ref := range refs {
		owner, isOwned = m.owners[ref]
		if isOwned {
			break
		}
	}
	return owner, isOwned
}

// Of returns what a resource has reserved now, or nil. It takes time in proportion to that resource's own objects.
func (m *Meter) Of(id v1alpha1.ResourceID) *v1alpha1.UsageReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	if monitor := m.monitors[id.Namespace][id.Name]; id.Kind == assignment.KindMonitor && monitor != nil {
		return monitor.found
	}
	var tally usage.Tally
	counted := map[assignment.Ref]bool{}
	count := func(object assignment.Ref, refs []assignment.Ref, amounts v1alpha1.Amounts) {
		if owner, _ := m.ownerOf(refs); !counted[object] {
			counted[object] = true
			tally.Count(amounts, owner == id)
		}
	}
	for _, ref := range m.owned[id] {
		for _, pod := range m.pods.Under(ref) {
			count(assignment.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, pod.Refs(), reservedBy(pod))
		}
		for _, t := range m.items(byRef, ref.String()) {
			refs := t.refs()
			count(refs[0], refs, t.reserved)
		}
	}
	return tally.Report()
}

func reservedBy(pod *pods.Pod) v1alpha1.Amounts {
	if pod.NodeName == "" || pod.Finished {
		return v1alpha1.Amounts{}
	}
	return usage.OfPod(pod.Requests)
}
