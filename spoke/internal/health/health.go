// Package health judges the objects on a spoke, and finds the root cause when one is unhealthy.
package health

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/pods"
)

// Checker judges objects.
type Checker struct {
	Pods *pods.Index
	// Reader asks the API server. It is used only to explain an object that is not healthy.
	Reader      client.Reader
	Definitions *Definitions
	Clock       clock.PassiveClock
	// Mapper, Live and Agent find an autoscaler's target.
	Mapper meta.RESTMapper
	Live   *live.Cache
	Agent  dynamic.Interface
}

// Check judges an object, by the first of the rules that is for its kind or else by the default.
func (c Checker) Check(ctx context.Context, object *unstructured.Unstructured, rules []v1alpha1.HealthRule) Verdict {
	if object.GetDeletionTimestamp() != nil {
		return Progressing("is being deleted")
	}
	verdict := c.byDefault(ctx, object)
	for _, rule := range rules {
		if rule.APIVersion == object.GetAPIVersion() && rule.Kind == object.GetKind() {
			return overrule(verdict, byRule(object, rule))
		}
	}
	return verdict
}

// overrule replaces the default verdict with a rule's. The replica counts stay, and so does the message about a pause.
func overrule(verdict, ruled Verdict) Verdict {
	ruled.Replicas, ruled.Note = verdict.Replicas, verdict.Note
	if verdict.Health == v1alpha1.HealthPaused {
		ruled.Note = verdict.Message
		if ruled.Health == v1alpha1.HealthProgressing {
			return ruled.because(verdict)
		}
	}
	return ruled
}

func (c Checker) byDefault(ctx context.Context, object *unstructured.Unstructured) Verdict {
	kind := object.GroupVersionKind().GroupKind()
	switch kind.String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return c.workload(ctx, object)
	case "Job.batch":
		return c.job(ctx, object)
	case "CronJob.batch":
		return cronJob(object)
	case "HorizontalPodAutoscaler.autoscaling":
		return judgeAutoscaler(object, c.findTarget(ctx, object))
	case "Pod":
		return c.pod(ctx, object)
	case "PersistentVolumeClaim":
		if c.awaitsConsumer(ctx, object) {
			return Healthy()
		}
	}
	if catalog.IsCustom(kind.Group) {
		return c.custom(ctx, object)
	}
	return byConditions(object)
}

func byRule(object *unstructured.Unstructured, rule v1alpha1.HealthRule) Verdict {
	if observed, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); found && observed < object.GetGeneration() {
		return Progressing(catalog.NotSeen)
	}
	holds := func(source string) (bool, error) {
		expression, err := healthrule.Compile(source)
		if err != nil {
			return false, err
		}
		return expression.Holds(object)
	}
	// An expression fails on a status that its controller has not filled in yet, which is no failure of the object.
	if failed, _ := holds(cmp.Or(rule.Failed, "false")); failed {
		return Failed("HealthCheckFailed", "%s", rule.Failed)
	}
	ready, err := holds(rule.Ready)
	switch {
	case err != nil:
		return Progressing("waiting for %s (%v)", rule.Ready, err)
	case !ready:
		return Progressing("waiting for %s", rule.Ready)
	}
	return Healthy()
}

// awaitsConsumer reports whether a PersistentVolumeClaim is unbound only because no pod uses it yet. If a pod does and gets no
// volume, the pod's own verdict says so.
func (c Checker) awaitsConsumer(ctx context.Context, pvc *unstructured.Unstructured) bool {
	phase, _, _ := unstructured.NestedString(pvc.Object, "status", "phase")
	name, _, _ := unstructured.NestedString(pvc.Object, "spec", "storageClassName")
	var class storagev1.StorageClass
	return phase == string(corev1.ClaimPending) && name != "" && c.Reader.Get(ctx, client.ObjectKey{Name: name}, &class) == nil &&
		ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}
