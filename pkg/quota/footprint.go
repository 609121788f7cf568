package quota

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Footprint is what a payload asks for, with the numbers left open that a share or a cluster supplies. It is small, and holds
// nothing secret.
type Footprint struct {
	fixed Amounts
	// steps is the most that a run's pods ask for at one time.
	steps     Amounts
	workloads []workload
}

// workload is an object that makes pods.
type workload struct {
	each Amounts
	// unit names the entry of the share that says how many. It is empty if replicas does.
	unit string
	// replicas and maxReplicas, where they are set, stand in for the share's.
	replicas, maxReplicas *int32
	// scaledTo is the highest bound that an autoscaler in the payload states.
	scaledTo int64
	// perNode is for a DaemonSet. parallel is set for a Job, which is one replica of so many pods.
	perNode  bool
	parallel *int64
}

// Key is equal for orders that have the same Footprint.
func Key(order v1alpha1.Order) string {
	return names.Hash(32, []byte(assignment.PayloadDigest(order.Payload)), text.JSON(order.Divided))
}

// FootprintOf counts the content of an order for a resource of some kind.
func FootprintOf(kind string, order v1alpha1.Order, content assignment.Content) Footprint {
	// The hub has encoded these documents itself.
	switch kind {
	case assignment.KindSession, assignment.KindMonitor:
		// A Session uses a worker that its pool has counted.
		return Footprint{}
	case assignment.KindWorkflowRun:
		var run assignment.Run
		_ = json.Unmarshal(content.Spec, &run)
		return OfRun(run.Steps, content.Objects)
	case assignment.KindWorkerPool:
		var pool assignment.Pool
		_ = json.Unmarshal(content.Spec, &pool)
		return ofPool(pool, content.Objects)
	}
	var app assignment.App
	if kind == assignment.KindApp {
		_ = json.Unmarshal(content.Spec, &app)
	}
	return ofObjects(content.Objects, app.Components, order.Divided)
}

func ofPool(pool assignment.Pool, objects []*unstructured.Unstructured) Footprint {
	f := Footprint{fixed: Amounts{}}
	for _, object := range objects {
		if object.GetKind() == "PodTemplate" {
			f.workloads = append(f.workloads, workload{each: ofReplica(object, "template"), unit: assignment.UnitWorkers, replicas: new(int32(0)), maxReplicas: pool.MaxWorkers})
		} else {
			f.fixed.add(ofObject(object), 1)
		}
	}
	return f
}

// podMakers are the built-in kinds that make pods and that the catalog has no paths for. For a Job, Replicas is its parallelism.
var podMakers = map[schema.GroupKind]catalog.Workload{
	{Kind: "ReplicationController"}:   {Replicas: "spec.replicas", Template: "spec.template"},
	{Group: "batch", Kind: "Job"}:     {Replicas: "spec.parallelism", Template: "spec.template"},
	{Group: "batch", Kind: "CronJob"}: {Replicas: "spec.jobTemplate.spec.parallelism", Template: "spec.jobTemplate.spec.template"},
}

func ofObjects(objects []*unstructured.Unstructured, components []assignment.Component, divided []v1alpha1.DividedWorkload) Footprint {
	f, bounds := Footprint{fixed: Amounts{}}, statedBounds(objects, divided)
	for _, object := range objects {
		f.fixed.add(ofObject(object), 1)
		ref, kind := assignment.RefOf(object), object.GroupVersionKind().GroupKind()
		paths := cmp.Or(catalog.WorkloadOf(object), podMakers[kind])
		w := workload{scaledTo: bounds[target{ref.Kind, ref.Name}]}
		// If another field is divided than the one that the catalog knows, the latter still says how many pods there are.
		if i := slices.IndexFunc(divided, func(d v1alpha1.DividedWorkload) bool {
			return assignment.Ref(d.Object) == ref && d.ReplicasPath == cmp.Or(paths.Replicas, d.ReplicasPath)
		}); i >= 0 {
			w.unit, paths.Template = divided[i].Unit, cmp.Or(paths.Template, divided[i].TemplatePath)
		} else if paths.Template == "" {
			continue
		}
		stated := numberAt(object, paths.Replicas, 1)
		switch i := slices.IndexFunc(components, func(c assignment.Component) bool { return slices.Contains(c.Objects, ref) }); {
		case i >= 0:
			w.unit, w.replicas, w.maxReplicas = components[i].Name, components[i].Replicas, components[i].MaxReplicas
		case w.unit == "":
			w.replicas, w.perNode = new(int32(min(stated, math.MaxInt32))), kind.Kind == "DaemonSet"
		}
		if kind.Group == "batch" {
			w.parallel = &stated
		}
		w.each = ofReplica(object, paths.Template)
		f.workloads = append(f.workloads, w)
	}
	return f
}

// target is what an autoscaler scales.
type target struct{ kind, name string }

// statedBounds leaves out the autoscalers of divided workloads, whose bounds are in the share.
func statedBounds(objects []*unstructured.Unstructured, divided []v1alpha1.DividedWorkload) map[target]int64 {
	bounds := map[target]int64{}
	for _, object := range objects {
		autoscaler, is := catalog.AutoscalerOf(object)
		shared := is && slices.ContainsFunc(divided, func(d v1alpha1.DividedWorkload) bool {
			return d.Autoscaler != nil && assignment.Ref(d.Autoscaler.Object) == assignment.RefOf(object)
		})
		if scaled := (target{autoscaler.TargetKind, autoscaler.TargetName}); is && !shared {
			bounds[scaled] = max(bounds[scaled], numberAt(object, autoscaler.MaxPath, int64(autoscaler.Max)))
		}
	}
	return bounds
}

func numberAt(object *unstructured.Unstructured, path string, absent int64) int64 {
	if number, stated := assignment.PathOf(path).Find(object).(int64); stated && path != "" {
		return max(number, 0)
	}
	return absent
}
