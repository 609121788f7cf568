// Package health judges the objects of a spoke, and finds the real cause when one is unwell.
package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/healthrule"
	"nave.dev/nave/internal/kube"
	"nave.dev/nave/spoke/internal/pods"
)

// Verdict is the state of one object.
type Verdict struct {
	Health v1alpha1.Health
	// Reason is one word, and Message does not name the object.
	Reason, Message string
	// Replicas is set for a workload.
	Replicas Replicas
	// RecheckIn is how soon the verdict may change with no event to tell of it, or zero.
	RecheckIn time.Duration
}

// Replicas counts a workload's pods.
type Replicas struct {
	Wanted int32
	// Ready counts the available pods of the present template, Serving those of any, and Outdated the other templates'.
	Ready, Serving, Outdated int32
	Scheduled, Unschedulable int32
}

// Fine reports whether the object holds nothing up.
func (v Verdict) Fine() bool {
	return v.Health == v1alpha1.HealthHealthy || v.Health == v1alpha1.HealthUnchecked
}

// Phase returns what the verdict makes of a share that has nothing worse.
func (v Verdict) Phase() v1alpha1.AssignmentPhase {
	switch v.Health {
	case v1alpha1.HealthFailed:
		return v1alpha1.PhaseFailed
	case v1alpha1.HealthDegraded:
		return v1alpha1.PhaseDegraded
	case v1alpha1.HealthHealthy, v1alpha1.HealthUnchecked:
		return v1alpha1.PhaseReady
	default:
		return v1alpha1.PhaseProgressing
	}
}

// Worse reports whether v matters more than other.
func (v Verdict) Worse(other Verdict) bool {
	order := []v1alpha1.AssignmentPhase{v1alpha1.PhaseReady, v1alpha1.PhaseProgressing, v1alpha1.PhaseDegraded, v1alpha1.PhaseFailed}
	return slices.Index(order, v.Phase()) > slices.Index(order, other.Phase())
}

// Worst returns the verdict that matters most, or the first of several.
func Worst(first Verdict, others ...Verdict) Verdict {
	for _, other := range others {
		if other.Worse(first) {
			first = other
		}
	}
	return first
}

// About returns the verdict with its subject in the message.
func (v Verdict) About(subject string) Verdict {
	v.Message = subject + ": " + v.Message
	return v
}

// Healthy is the verdict on an object that works.
func Healthy() Verdict {
	return Verdict{Health: v1alpha1.HealthHealthy}
}

// Progressing is the verdict on an object that is on its way.
func Progressing(format string, args ...any) Verdict {
	return Verdict{Health: v1alpha1.HealthProgressing, Message: fmt.Sprintf(format, args...)}
}

// Degraded is the verdict on a fault that may heal by itself. The message leads with the reason.
func Degraded(reason, format string, args ...any) Verdict {
	return Verdict{Health: v1alpha1.HealthDegraded, Reason: reason, Message: reason + ": " + fmt.Sprintf(format, args...)}
}

// Failed is the verdict on a fault that somebody has to mend. The message leads with the reason.
func Failed(reason, format string, args ...any) Verdict {
	verdict := Degraded(reason, format, args...)
	verdict.Health = v1alpha1.HealthFailed
	return verdict
}

// Checker judges objects.
type Checker struct {
	Pods *pods.Index
	// Reader asks the API server. It is used only to explain an object that is not healthy.
	Reader client.Reader
	Clock  clock.PassiveClock
}

// Check judges an object, by the first of the rules that is for its kind or else by the default.
func (c Checker) Check(ctx context.Context, object *unstructured.Unstructured, rules []v1alpha1.HealthRule) Verdict {
	if object.GetDeletionTimestamp() != nil {
		return Progressing("is being deleted")
	}
	verdict := c.byDefault(ctx, object)
	for _, rule := range rules {
		if rule.APIVersion == object.GetAPIVersion() && rule.Kind == object.GetKind() {
			ruled := byRule(object, rule)
			ruled.Replicas = verdict.Replicas
			return ruled
		}
	}
	return verdict
}

// ThirdParty reports whether an object is of a kind that Kubernetes itself does not have.
func ThirdParty(group string) bool {
	return !kube.Scheme.IsGroupRegistered(group) && group != "apiregistration.k8s.io" || group == v1alpha1.GroupVersion.Group
}

func (c Checker) byDefault(ctx context.Context, object *unstructured.Unstructured) Verdict {
	kind := object.GroupVersionKind().GroupKind()
	switch kind.String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return c.workload(ctx, object)
	case "Job.batch":
		return c.job(ctx, object)
	case "Pod":
		return c.pod(ctx, object)
	case "PersistentVolumeClaim":
		if c.awaitsConsumer(ctx, object) {
			return Healthy()
		}
	}
	return byConditions(object, ThirdParty(kind.Group))
}

// byConditions is kstatus, which takes for healthy whatever it cannot read, made honest.
func byConditions(object *unstructured.Unstructured, thirdParty bool) Verdict {
	unchecked := Verdict{Health: v1alpha1.HealthUnchecked, Message: "applied; its status says nothing that nave can read"}
	result, err := status.Compute(object)
	if err != nil {
		return unchecked
	}
	if result.Status == status.FailedStatus {
		return Failed("Stalled", "%s", result.Message)
	}
	readable := !thirdParty
	for _, condition := range conditionsOf(object) {
		positive := condition.kind == v1alpha1.ConditionReady || condition.kind == v1alpha1.ConditionAvailable
		readable = readable || positive || condition.kind == v1alpha1.ConditionReconciling || condition.kind == v1alpha1.ConditionStalled
		switch {
		case !positive:
		case condition.generation != 0 && condition.generation < object.GetGeneration():
			return Progressing("its controller has not seen the change yet")
		case condition.status == string(corev1.ConditionFalse):
			return Degraded("Not"+condition.kind, "%s", cmp.Or(condition.message, condition.reason, condition.kind+" is False"))
		case condition.status != string(corev1.ConditionTrue):
			return Progressing("%s", cmp.Or(condition.message, condition.kind+" is Unknown"))
		}
	}
	switch {
	case result.Status != status.CurrentStatus:
		return Progressing("%s", result.Message)
	case !readable:
		return unchecked
	}
	return Healthy()
}

func byRule(object *unstructured.Unstructured, rule v1alpha1.HealthRule) Verdict {
	if observed, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); found && observed < object.GetGeneration() {
		return Progressing("its controller has not seen the change yet")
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

// awaitsConsumer reports whether a claim is unbound only because no pod has asked for it. A pod that does, and gets no
// volume, says so itself.
func (c Checker) awaitsConsumer(ctx context.Context, claim *unstructured.Unstructured) bool {
	phase, _, _ := unstructured.NestedString(claim.Object, "status", "phase")
	name, _, _ := unstructured.NestedString(claim.Object, "spec", "storageClassName")
	var class storagev1.StorageClass
	return phase == string(corev1.ClaimPending) && name != "" && c.Reader.Get(ctx, client.ObjectKey{Name: name}, &class) == nil &&
		ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

type condition struct {
	kind, status, reason, message string
	generation                    int64
}

func conditionsOf(object *unstructured.Unstructured) []condition {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	items, _ := field.([]any)
	conditions := make([]condition, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		conditions[i].kind, _ = fields["type"].(string)
		conditions[i].status, _ = fields["status"].(string)
		conditions[i].reason, _ = fields["reason"].(string)
		conditions[i].message, _ = fields["message"].(string)
		conditions[i].generation, _ = fields["observedGeneration"].(int64)
	}
	return conditions
}

// conditionOf returns the zero condition if the object has none of that kind.
func conditionOf(object *unstructured.Unstructured, kind string) condition {
	for _, condition := range conditionsOf(object) {
		if condition.kind == kind {
			return condition
		}
	}
	return condition{}
}
