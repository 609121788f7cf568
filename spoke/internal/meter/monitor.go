package meter

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/usage"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/pods"
)

// SurveyDelay gathers the changes in a namespace into one pass over each of its Monitors.
const SurveyDelay = 500 * time.Millisecond

// Monitors returns how to run Monitors. They have no inventory: each pass counts what is there.
func (m *Meter) Monitors() local.Kind {
	return local.Kind{Run: m.runMonitor, Accept: func(payload assignment.Content) error {
		_, err := selectorOf(payload.Spec)
		return err
	}}
}

func selectorOf(spec json.RawMessage) (labels.Selector, error) {
	var monitor assignment.Monitor
	if err := assignment.Decode(spec, &monitor); err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(&monitor.Selector)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", assignment.ErrMalformed, err)
	}
	return selector, nil
}

// runMonitor reports the share as ready whatever it finds, since minReady is for the whole fleet.
func (m *Meter) runMonitor(ctx context.Context, work local.Work) (v1alpha1.AssignmentStatus, error) {
	selector, err := selectorOf(work.Spec)
	if err == nil {
		err = m.WaitForSync(ctx)
	}
	if err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	found := m.survey(work.Owner, selector)
	return v1alpha1.AssignmentStatus{Phase: v1alpha1.PhaseReady, Available: found.ReadyPods > 0, Detail: local.Detail(found)}, nil
}

// OnlyFigures reports whether a resource's report differs from the known one in nothing but usage and a Monitor's counts.
func OnlyFigures(id v1alpha1.ResourceID, report, known v1alpha1.AssignmentStatus) bool {
	report.Usage = known.Usage
	if id.Kind == assignment.KindMonitor {
		report.Detail, report.Available = known.Detail, known.Available
	}
	return equality.Semantic.DeepEqual(report, known)
}

func (m *Meter) survey(id v1alpha1.ResourceID, selector labels.Selector) assignment.MonitorDetail {
	m.mu.Lock()
	defer m.mu.Unlock()
	monitor := m.watch(id, selector)
	owns := func(refs []assignment.Ref, has labels.Set) bool {
		for name, other := range m.monitors[id.Namespace] {
			if name < id.Name && other.selector.Matches(has) {
				return false
			}
		}
		_, isOwned := m.ownerOf(refs)
		return !isOwned
	}
	var detail assignment.MonitorDetail
	var tally usage.Tally
	for _, pod := range m.pods.In(id.Namespace) {
		if !pod.Finished && selector.Matches(labels.Set(pod.Labels)) {
			addPod(&detail, pod)
			tally.Count(reservedBy(pod), owns(pod.Refs(), pod.Labels))
		}
	}
	for _, t := range m.items(cache.NamespaceIndex, id.Namespace) {
		if selector.Matches(labels.Set(t.Labels)) {
			addItem(&detail, t)
			tally.Count(t.reserved, owns(t.refs(), t.Labels))
		}
	}
	monitor.found = tally.Report()
	return detail
}

// watch registers a Monitor. A new selector changes which objects are left for the namespace's other Monitors.
func (m *Meter) watch(id v1alpha1.ResourceID, selector labels.Selector) *watcher {
	if known := m.monitors[id.Namespace][id.Name]; known != nil && known.selector.String() == selector.String() {
		return known
	}
	m.resurveyAll(id.Namespace)
	if m.monitors[id.Namespace] == nil {
		m.monitors[id.Namespace] = map[string]*watcher{}
	}
	m.monitors[id.Namespace][id.Name] = &watcher{selector: selector}
	return m.monitors[id.Namespace][id.Name]
}

func addPod(detail *assignment.MonitorDetail, pod *pods.Pod) {
	detail.Pods++
	switch {
	case pod.Terminating:
	case pod.Ready:
		detail.ReadyPods++
	case pod.Fault != nil:
		complain(detail, "%s %s: %s: %s", pod.Workload.Kind, pod.Workload.Name, pod.Fault.Reason, pod.Fault.Message)
	}
}

func addItem(detail *assignment.MonitorDetail, t *item) {
	all, ready, lack := &detail.Services, &detail.ReadyServices, "Service %s has no address yet"
	if t.kind == kindPVC {
		// In lower case this sorts after the other complaints: a volume is often provisioned only once a pod needs it.
		all, ready, lack = &detail.Claims, &detail.BoundClaims, "the PersistentVolumeClaim %s has no volume"
	}
	*all++
	if t.ready {
		*ready++
	} else {
		complain(detail, lack, t.Name)
	}
}

// complain keeps the complaint that sorts first, so that the report does not depend on how the cache lists objects.
func complain(detail *assignment.MonitorDetail, format string, args ...any) {
	if complaint := text.Clip(fmt.Sprintf(format, args...), text.MaxMessage); detail.Trouble == "" || complaint < detail.Trouble {
		detail.Trouble = complaint
	}
}
