package placement_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world plays the dispatcher and the spokes for one resource. Every pod takes one CPU.
type world struct {
	t       tester
	spokes  []*spoke
	fleet   placement.Fleet
	request placement.Request
	last    placement.Decision
	// data says which clusters get PVCs with their share. If it is nil, none does.
	data func(cluster string) bool
	// called says that callers are sent to each cluster that runs the work, until it is withdrawn.
	called bool
}

// spoke is a cluster of one node.
type spoke struct {
	v1alpha1.SpokeCluster
	cpus    int32
	refuses bool // its scheduler takes no new pod, whatever the room
	pods    map[string]int32

	busy     int32  // the further CPUs that other work takes
	quota    *int32 // the most pods that it admits
	spare    int32  // the CPUs that its autoscaler, if it has one, can still add
	detected bool   // its agent sees an autoscaler
	arch     string // empty if its agent reports no labels

	load  int32 // the replicas that its autoscalers would like
	bound int32 // the upper bound that its first unit's autoscaler has been given
	hosts bool  // it has a copy of the resource
}

func newWorld(t tester, spec v1alpha1.Placement, units ...assignment.Unit) *world {
	return &world{t: t, request: placement.Request{
		Key: "App/default/shop", Placement: spec, Demand: assignment.Demand{Units: units},
		Current: map[string]placement.Current{}, Now: epoch,
	}}
}

func requests(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

func divisible(name string, replicas int32, dependsOn ...string) assignment.Unit {
	return assignment.Unit{
		Name: name, Replicas: replicas, Divisible: true, DependsOn: dependsOn, Pod: assignment.Pod{Requests: requests("cpu", "1")},
	}
}

func perCluster(name string, replicas int32, dependsOn ...string) assignment.Unit {
	u := divisible(name, replicas, dependsOn...)
	u.Divisible = false
	return u
}

func weigh(weight int32, clusters ...string) v1alpha1.WeightedMatch {
	return v1alpha1.WeightedMatch{Match: v1alpha1.Match{Clusters: clusters}, Weight: weight}
}

func selecting(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

// inMode prefers a to b to c to d, so that tables need not know how ties fall.
func inMode(mode v1alpha1.ReplicaMode, count int32) v1alpha1.Placement {
	spec := v1alpha1.Placement{ReplicaMode: mode}
	spec.Prefer = []v1alpha1.WeightedMatch{weigh(3, "a"), weigh(2, "b"), weigh(1, "c")}
	if count > 0 {
		spec.Count = &count
	}
	return spec
}

func (w *world) join(name string, cpus int32) *spoke {
	s := &spoke{cpus: cpus, pods: map[string]int32{}}
	s.Name, s.Labels = name, map[string]string{}
	w.spokes = append(w.spokes, s)
	w.setReady(name, true)
	s.measure()
	return s
}

func (w *world) spoke(name string) *spoke {
	return w.spokes[slices.IndexFunc(w.spokes, func(s *spoke) bool { return s.Name == name })]
}

func (w *world) setReady(name string, ready bool) {
	status := metav1.ConditionUnknown
	if ready {
		status = metav1.ConditionTrue
	}
	w.spoke(name).Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: status, LastTransitionTime: metav1.NewTime(w.request.Now)},
	}
}

func (w *world) taint(name, key string, effect corev1.TaintEffect) {
	s := w.spoke(name)
	s.Spec.Taints = append(s.Spec.Taints, v1alpha1.Taint{Key: key, Effect: effect, TimeAdded: &metav1.Time{Time: w.request.Now}})
}

func (w *world) drain(name string) { w.taint(name, v1alpha1.TaintDrain, corev1.TaintEffectNoExecute) }

// fence vouches for a silent cluster, having made sure that it runs nothing.
func (w *world) fence(name string) {
	s := w.spoke(name)
	s.Spec.Fence, s.Status.LiftedFence = &v1alpha1.Fence{Outage: s.Status.Conditions[0].LastTransitionTime}, nil
	s.hosts = false
	clear(s.pods)
}

func (w *world) wait(d time.Duration) { w.request.Now = w.request.Now.Add(d) }

func (w *world) scale(replicas int32) { w.request.Demand.Units[0].Replicas = replicas }

// fail lets a cluster be silent for as long as a failover takes.
func (w *world) fail(name string) {
	w.setReady(name, false)
	w.wait(2 * time.Minute)
}

// recover lets a cluster be Ready for as long as a failback takes.
func (w *world) recover(name string) {
	w.setReady(name, true)
	w.run(w.spoke(name))
	w.wait(time.Minute)
}

func (s *spoke) live() bool { return s.Status.Conditions[0].Status == metav1.ConditionTrue }

func (s *spoke) free() int32 {
	free := s.cpus
	for _, n := range s.pods {
		free -= n
	}
	return max(free, 0)
}

func (s *spoke) measure() {
	s.Status.Capacity = &v1alpha1.Capacity{Nodes: 1, ReadyNodes: 1, NodeGroups: []v1alpha1.NodeGroup{
		{Count: 1, Free: corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(s.free()), resource.DecimalSI)}},
	}}
	s.Status.Capacity.Allocatable = corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(s.cpus+s.busy), resource.DecimalSI)}
	if s.detected {
		s.Status.Capacity.Autoscaler = &v1alpha1.NodeAutoscaler{Name: "Karpenter", AtLimit: s.spare == 0}
	}
	if s.arch != "" {
		s.Status.Capacity.NodeGroups[0].LabelSet = new(int32(0))
		s.Status.Capacity.NodeLabels = &v1alpha1.NodeLabels{Common: map[string]string{corev1.LabelArchStable: s.arch}, Sets: []v1alpha1.LabelSet{{}}}
	}
}

func (w *world) snapshot() placement.Fleet {
	for name, current := range w.request.Current {
		current.Data = ""
		if w.data != nil && w.data(name) {
			current.Data = "its volume claims"
		}
		w.request.Current[name] = current
	}
	w.request.HoldsData = w.data != nil
	fleet := w.fleet
	for _, s := range w.spokes {
		fleet.Clusters = append(fleet.Clusters, placement.NewCluster(&s.SpokeCluster))
	}
	return fleet
}

func (w *world) decide() placement.Decision { return placement.Decide(w.snapshot(), w.request) }

// changes lists the clusters whose stored share differs from a decision, those that grow first.
func (w *world) changes(d placement.Decision) (growth, rest []string) {
	for _, s := range w.spokes {
		was, next := w.request.Current[s.Name].Share, d.Shares[s.Name]
		grows := next.Active && !was.Active || slices.ContainsFunc(next.Units, func(u assignment.UnitShare) bool {
			return u.Target > unitOf(was, u.Name).Target || u.Floor.Replicas > unitOf(was, u.Name).Floor.Replicas
		})
		if grows {
			growth = append(growth, s.Name)
		} else if !cmp.Equal(was, next) {
			rest = append(rest, s.Name)
		}
	}
	return growth, rest
}

// store writes some shares of a decision, through JSON.
func (w *world) store(d placement.Decision, clusters []string) {
	for _, name := range clusters {
		share, kept := d.Shares[name]
		current := w.request.Current[name]
		current.Ready = current.Ready && order(current.Share) == order(share)
		current.Stopping = w.request.Placement.AtMostOnce && !share.Active && (current.Stopping || current.Share.Active)
		current.Share = assignment.Share{}
		data, err := json.Marshal(share)
		if err == nil {
			err = json.Unmarshal(data, &current.Share)
		}
		if err != nil {
			w.t.Fatalf("share of %s: %v", name, err)
		}
		if !share.Active {
			current.Units = nil
		}
		w.request.Current[name] = current
		if !kept && !current.Stopping {
			delete(w.request.Current, name)
		}
	}
}

// step decides and stores the decision, checks that it is idempotent, and reports whether it wrote anything.
func (w *world) step() bool {
	w.t.Helper()
	w.last = w.decide()
	growth, rest := w.changes(w.last)
	freed := w.last.Waiting && slices.ContainsFunc(w.spokes, w.gainsRoom) || w.freesPlace() || w.unpins() || w.last.Handover != ""
	w.store(w.last, append(growth, rest...))
	if diff := cmp.Diff(w.last.Shares, w.decide().Shares); diff != "" && !freed {
		w.t.Fatalf("deciding again changes the shares (-first +second):\n%s", diff)
	}
	return len(growth)+len(rest) > 0
}

// gainsRoom says that storing the last decision reserves less than it placed, which is a new input: it withdraws a
// replica that had no node yet, or takes back one that the spoke had not yet removed.
func (w *world) gainsRoom(s *spoke) bool {
	current := w.request.Current[s.Name]
	return slices.ContainsFunc(current.Share.Units, func(u assignment.UnitShare) bool {
		scheduled, next := current.Units[u.Name].Scheduled, unitOf(w.last.Shares[s.Name], u.Name).Replicas
		return u.Replicas > max(scheduled, next) || u.Replicas < min(scheduled, next)
	})
}

// freesPlace says that the last decision is emptying a cluster and leaves a count short, which the next one may fill.
func (w *world) freesPlace() bool {
	emptied, staying := false, int32(0)
	for _, s := range w.spokes {
		next := w.last.Shares[s.Name]
		if next.Active && !next.Leaving {
			staying++
		} else if w.request.Current[s.Name].Share.Active {
			emptied = true
		}
	}
	count := w.request.Placement.Count
	return emptied && count != nil && staying < *count
}

// unpins says that the last decision ends the last share with data. The next one may rebalance, which data has held up.
func (w *world) unpins() bool {
	pinned := false
	for name, current := range w.request.Current {
		if current.Data != "" && w.last.Shares[name].Active {
			return false
		}
		pinned = pinned || current.Data != "" && current.Share.Active
	}
	return pinned
}

// run lets a live spoke carry out its order and report. Its pods are ready as soon as they have a node.
func (w *world) run(s *spoke) {
	if !s.live() {
		return
	}
	current := w.request.Current[s.Name]
	for name, n := range s.pods {
		s.pods[name] = min(n, unitOf(current.Share, name).Replicas)
	}
	s.hosts, s.bound, s.Status.LiftedFence = current.Share.Active, current.Share.Unit("web", 0).MaxReplicas, s.Spec.Fence
	if w.called && current.Share.Active {
		current.Callers = map[bool]string{false: "its callers have gone"}[current.Share.Withdrawing]
	}
	if current.Stopping {
		current.Stopping = false
		w.request.Current[s.Name] = current
	}
	if current.Share.Active {
		current.Ready, current.Units, current.Wanted = true, map[string]placement.Observed{}, map[string]int32{}
		for _, u := range current.Share.Units {
			if u.MaxReplicas > 0 && s.load > 0 {
				current.Wanted[u.Name] = min(max(s.load, u.Replicas, u.Floor.Replicas), u.MaxReplicas)
			}
			made := u.Replicas
			if s.quota != nil {
				made = max(min(made, *s.quota), s.pods[u.Name])
			}
			if !s.refuses {
				s.pods[u.Name] += min(made-s.pods[u.Name], s.free())
			}
			n := s.pods[u.Name]
			seen := placement.Observed{Ready: n, Scheduled: n, Unschedulable: made - n, OverQuota: u.Replicas - made}
			if s.detected {
				seen.Declined = max(seen.Unschedulable-s.spare, 0)
			}
			current.Units[u.Name] = seen
			current.Ready = current.Ready && n == u.Replicas
		}
		w.request.Current[s.Name] = current
	}
	s.measure()
}

// settle runs the dispatcher and the spokes until nothing changes.
func (w *world) settle() {
	w.t.Helper()
	w.step()
	for range 40 {
		for _, s := range w.spokes {
			w.run(s)
		}
		if !w.step() {
			return
		}
	}
	w.t.Fatalf("does not come to rest: %s", w.layout())
}

func unitOf(share assignment.Share, name string) assignment.UnitShare {
	if i := slices.IndexFunc(share.Units, func(u assignment.UnitShare) bool { return u.Name == name }); i >= 0 {
		return share.Units[i]
	}
	return assignment.UnitShare{}
}

// order is the part of a share that its spoke sees.
func order(share assignment.Share) string {
	text := fmt.Sprint(share.Active)
	for _, u := range share.Units {
		text += fmt.Sprint(" ", u.Name, max(u.Replicas, u.Floor.Replicas), u.MaxReplicas)
	}
	return text
}

// layout writes the active shares as "a=1,5>3 b=1,2": each unit's replicas, and its target where that is lower.
func (w *world) layout() string {
	var clusters []string
	for _, name := range slices.Sorted(maps.Keys(w.last.Shares)) {
		share := w.last.Shares[name]
		var units []string
		for _, u := range share.Units {
			units = append(units, fmt.Sprint(u.Replicas))
			if u.Target != u.Replicas {
				units[len(units)-1] += fmt.Sprint(">", u.Target)
			}
		}
		if share.Active {
			clusters = append(clusters, strings.TrimSuffix(name+"="+strings.Join(units, ","), "="))
		}
	}
	return strings.Join(clusters, " ")
}

func (w *world) reason() string {
	if w.last.Problem == nil {
		return ""
	}
	return w.last.Problem.Reason
}
