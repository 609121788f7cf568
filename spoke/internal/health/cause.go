package health

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/spoke/internal/pods"
)

const (
	// eventInterval is how often events are read for a cause that shows in no status.
	eventInterval = 5 * time.Second

	reasonFailedCreate = "FailedCreate"
	deploymentRevision = "deployment.kubernetes.io/revision"
)

// controllersPrefix is what a controller puts before the API server's refusal of a pod. It differs from one try to the next.
var controllersPrefix = regexp.MustCompile(`^(\(combined from similar events\): )?(Error creating: |[cC]reate Pod \S+ in StatefulSet \S+ failed error: )?`)

// explain looks for why a workload is not ready: first in its pods, then in a refusal to create them. podless is how many of its
// replicas have no pod.
func (c Checker) explain(ctx context.Context, object *unstructured.Unstructured, verdict Verdict, own []*pods.Pod, podless int32) Verdict {
	pending := c.Pending(ctx, own)
	verdict.Replicas.Unschedulable, verdict.Replicas.Declined, verdict.RecheckIn = pending.Unschedulable, pending.Declined, pending.RecheckIn
	refusal, recheckIn := c.refusalToCreate(ctx, object, own, verdict.Replicas.Wanted)
	verdict.RecheckIn = sooner(verdict.RecheckIn, recheckIn)
	if ByQuota(refusal) {
		verdict.Replicas.OverQuota = podless
	}
	verdict = c.blame(verdict, own)
	if verdict.Health == v1alpha1.HealthDegraded {
		if pending.Declined > 0 && verdict.Reason == pods.ReasonUnschedulable {
			verdict.Message += " The node autoscaler adds no node for it."
		}
		return verdict
	}
	if refusal != "" {
		words := kube.Reword(controllersPrefix.ReplaceAllString(refusal, ""))
		return verdict.because(Degraded(reasonFailedCreate, "%s", kube.WithPodSecurityAdvice(words, object.GetNamespace())))
	}
	slices.SortFunc(own, func(a, b *pods.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, pod := range own {
		if pod.Unready != "" {
			verdict.Message += "; container " + pod.Unready + " has not passed its probes"
			break
		}
		if pod.Starting {
			verdict.RecheckIn = eventInterval
			if c.Clock.Since(pod.CreationTimestamp.Time) < eventInterval {
				break
			}
			if message := c.lastWarning(ctx, pod.Namespace, "involvedObject.name", pod.Name, "FailedMount").Message; message != "" {
				verdict.Message += "; " + message
			}
			break
		}
	}
	return verdict
}

// refusalToCreate returns why a workload's controller cannot make a pod, if it cannot, and how soon to look again.
func (c Checker) refusalToCreate(ctx context.Context, object *unstructured.Unstructured, own []*pods.Pod, wanted int32) (string, time.Duration) {
	if failure := healthrule.ConditionOf(object, string(appsv1.DeploymentReplicaFailure)); failure.Status == isTrue {
		return failure.Message, 0
	}
	if kind := object.GetKind(); kind == "Deployment" || kind == "ReplicaSet" || len(own) >= int(wanted) {
		return "", 0
	}
	event := c.lastWarning(ctx, object.GetNamespace(), "involvedObject.uid", string(object.GetUID()), reasonFailedCreate)
	// An event outlasts its cause, which is over if a pod has been made since.
	if slices.ContainsFunc(own, func(pod *pods.Pod) bool { return event.LastTimestamp.Before(&pod.CreationTimestamp) }) {
		return "", eventInterval
	}
	return event.Message, eventInterval
}

// blame puts the pods' fault, if they have one, into a verdict. If there are several, it picks the same one each time.
func (c Checker) blame(verdict Verdict, own []*pods.Pod) Verdict {
	now := c.Clock.Now()
	var faults []*pods.Fault
	for _, pod := range own {
		fault := pod.Fault
		if !fault.HoldsAt(now) {
			continue
		}
		faults = append(faults, fault)
		if !fault.Until.IsZero() {
			verdict.RecheckIn = sooner(verdict.RecheckIn, fault.Until.Sub(now))
		}
	}
	if len(faults) == 0 {
		return verdict
	}
	fault := slices.MinFunc(faults, func(a, b *pods.Fault) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(len(b.Message), len(a.Message)), cmp.Compare(a.Message, b.Message))
	})
	return verdict.because(Degraded(fault.Reason, "%s", fault.Message))
}

// ofPresentTemplate leaves out the pods of earlier templates, whose faults may be the very thing that is being mended.
func (c Checker) ofPresentTemplate(ctx context.Context, object *unstructured.Unstructured, all []*pods.Pod) []*pods.Pod {
	present := string(object.GetUID())
	switch object.GetKind() {
	case "StatefulSet":
		present, _, _ = unstructured.NestedString(object.Object, "status", "updateRevision")
	case "DaemonSet":
		present = object.GetAnnotations()[appsv1.DeprecatedTemplateGeneration]
	case "Deployment":
		present = c.presentReplicaSet(ctx, object, all)
	}
	return slices.DeleteFunc(slices.Clone(all), func(pod *pods.Pod) bool { return pod.Template != present })
}

// presentReplicaSet names the Deployment's newest ReplicaSet, if that has a pod in trouble.
func (c Checker) presentReplicaSet(ctx context.Context, deployment *unstructured.Unstructured, all []*pods.Pod) string {
	asked := map[string]bool{}
	for _, pod := range all {
		if asked[pod.Template] || (pod.Fault == nil && pod.Unready == "" && !pod.Starting) {
			continue
		}
		asked[pod.Template] = true
		set := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"}}
		if c.Reader.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: pod.Template}, set) == nil &&
			set.Annotations[deploymentRevision] == deployment.GetAnnotations()[deploymentRevision] {
			return set.Name
		}
	}
	return ""
}

// lastWarning returns the latest event of a reason about one object, or an empty one.
func (c Checker) lastWarning(ctx context.Context, namespace, field, value, reason string) corev1.Event {
	var events corev1.EventList
	err := c.Reader.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{field: value, "reason": reason})
	if err != nil || len(events.Items) == 0 {
		return corev1.Event{}
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
}
