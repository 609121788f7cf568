// Package meter measures what each resource has reserved on the spoke, and runs Monitors. Every pod, claim and Service
// is at most one resource's own: that of the resource that made it, or else of the first Monitor, by name, to select it.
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

// Meter knows which resource holds what. All of that follows from the stored Assignments, so it is in memory only.
type Meter struct {
	pods      *pods.Index
	informers []cache.SharedIndexInformer
	// resurvey asks for another pass over a Monitor.
	resurvey func(v1alpha1.ResourceID)

	mu       sync.Mutex
	listener func(v1alpha1.ResourceID)
	holdings map[v1alpha1.ResourceID][]assignment.Ref
	holders  map[assignment.Ref]v1alpha1.ResourceID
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
		holdings: map[v1alpha1.ResourceID][]assignment.Ref{}, holders: map[assignment.Ref]v1alpha1.ResourceID{}, monitors: map[string]map[string]*watcher{},
	}
	for resource, example := range map[string]runtime.Object{"persistentvolumeclaims": &corev1.PersistentVolumeClaim{}, "services": &corev1.Service{}} {
		informer, err := pods.WatchAll(mgr, resource, example, trimThing, thingIndexers())
		if err != nil {
			return nil, err
		}
		_, err = informer.AddEventHandler(kube.OnChange(func(before, after *thing) {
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
			return fmt.Errorf("wait for the list of claims and Services: %w", ctx.Err())
		}
	}
	return m.pods.WaitForSync(ctx)
}

// Listen makes listener, which must not block, the one to hear of each resource whose usage may have changed.
func (m *Meter) Listen(listener func(v1alpha1.ResourceID)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listener = listener
}

func (m *Meter) changed(namespace string, refs []assignment.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ref := range refs {
		if holder, held := m.holders[ref]; held {
			m.listener(holder)
		}
	}
	m.resurveyAll(namespace)
}

func (m *Meter) resurveyAll(namespace string) {
	for name := range m.monitors[namespace] {
		m.resurvey(v1alpha1.ResourceID{Kind: assignment.KindMonitor, Namespace: namespace, Name: name})
	}
}

// Hold says what a resource that runs has in its inventory. The name of a claim may be the stem of a StatefulSet's.
func (m *Meter) Hold(id v1alpha1.ResourceID, inventory []assignment.Ref) {
	if id.Kind == assignment.KindMonitor {
		return
	}
	var refs []assignment.Ref
	for _, ref := range inventory {
		if slices.Contains(reserving[ref.Group], ref.Kind) {
			refs = append(refs, assignment.Ref{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	if id.Kind == assignment.KindWorkerPool || id.Kind == assignment.KindSession || id.Kind == assignment.KindWorkflowRun {
		// Their pods are in no inventory, and name them in a label.
		refs = append(refs, assignment.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hold(id, refs)
}

// reserving lists, by API group, the kinds whose objects reserve something or have pods that do.
var reserving = map[string][]string{
	"":      {"Pod", "ReplicationController", kindClaim, kindService},
	"apps":  {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"},
	"batch": {"Job", "CronJob"},
}

func (m *Meter) hold(id v1alpha1.ResourceID, refs []assignment.Ref) {
	before, touched := m.holdings[id], map[string]bool{}
	if !slices.Equal(before, refs) {
		for _, ref := range before {
			if touched[ref.Namespace] = true; m.holders[ref] == id {
				delete(m.holders, ref)
				m.tellPoolsOf(ref)
			}
		}
		if delete(m.holdings, id); len(refs) > 0 {
			m.holdings[id] = refs
		}
	}
	for _, ref := range refs {
		if _, held := m.holders[ref]; !held {
			m.holders[ref], touched[ref.Namespace] = id, true
			m.tellPoolsOf(ref)
		}
	}
	for namespace := range touched {
		m.resurveyAll(namespace)
	}
}

// tellPoolsOf tells each pool that has a worker under a ref whose holder has changed.
func (m *Meter) tellPoolsOf(ref assignment.Ref) {
	for _, pod := range m.pods.Under(ref) {
		if pod.Pool != "" {
			m.listener(v1alpha1.ResourceID{Kind: assignment.KindWorkerPool, Namespace: pod.Namespace, Name: pod.Pool})
		}
	}
}

// Forget drops a resource that the spoke no longer runs.
func (m *Meter) Forget(id v1alpha1.ResourceID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if id.Kind != assignment.KindMonitor {
		m.hold(id, nil)
	} else if m.monitors[id.Namespace][id.Name] != nil {
		if delete(m.monitors[id.Namespace], id.Name); len(m.monitors[id.Namespace]) == 0 {
			delete(m.monitors, id.Namespace)
		}
		m.resurveyAll(id.Namespace)
	}
}

// holderOf returns the resource that has the first of the refs that any has.
func (m *Meter) holderOf(refs []assignment.Ref) (holder v1alpha1.ResourceID, held bool) {
	for _, ref := range refs {
		if holder, held = m.holders[ref]; held {
			break
		}
	}
	return holder, held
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
		if holder, _ := m.holderOf(refs); !counted[object] {
			counted[object] = true
			tally.Count(amounts, holder == id)
		}
	}
	for _, ref := range m.holdings[id] {
		for _, pod := range m.pods.Under(ref) {
			count(assignment.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, pod.Refs(), reservedBy(pod))
		}
		for _, t := range m.things(byRef, ref.String()) {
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
