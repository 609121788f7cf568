package health

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/spoke/internal/pods"
)

// ReasonJobFailed is the reason of a Job that has given up.
const ReasonJobFailed = "JobFailed"

const isTrue = string(corev1.ConditionTrue)

func count(object *unstructured.Unstructured, path ...string) int32 {
	const most = 1_000_000
	value, _, _ := unstructured.NestedInt64(object.Object, path...)
	return int32(min(max(value, 0), most))
}

// replicasOf reads a workload's counts, and whether its controller has nothing left to do. leftBehind describes the outdated pods
// that the update strategy leaves to the user. nave does not wait for those.
func replicasOf(object *unstructured.Unstructured) (replicas Replicas, complete bool, leftBehind string) {
	reported := func(field string) int32 { return count(object, "status", field) }
	wanted, all, available := count(object, "spec", "replicas"), reported("replicas"), reported("availableReplicas")
	updated := reported("updatedReplicas")
	switch object.GetKind() {
	case "DaemonSet":
		wanted, all = reported("desiredNumberScheduled"), reported("currentNumberScheduled")
		updated, available = reported("updatedNumberScheduled"), reported("numberAvailable")
	case "ReplicaSet":
		updated = all
	}
	outdated := max(all-updated, 0)
	left, why := leftByStrategy(object, outdated)
	if left > 0 {
		leftBehind = onEarlierTemplate(left) + ", because " + why
	}

	replicas = Replicas{Wanted: wanted, Serving: available, Outdated: outdated - left}
	// The counts do not say which pods are the available ones, so assume the worst: the outdated.
	replicas.Ready = min(max(available-replicas.Outdated, 0), wanted)
	return replicas, replicas.Ready == wanted && all == wanted && replicas.Outdated == 0, leftBehind
}

func (c Checker) workload(ctx context.Context, object *unstructured.Unstructured) Verdict {
	replicas, complete, leftBehind := replicasOf(object)
	own := c.podsOf(object)
	for _, pod := range own {
		if pod.NodeName != "" && !pod.Finished {
			replicas.Scheduled++
		}
	}
	replicas.Scheduled = min(max(replicas.Scheduled, replicas.Ready), replicas.Wanted)
	if observed, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); observed < object.GetGeneration() {
		verdict := Progressing(catalog.NotSeen)
		replicas.Ready = 0
		verdict.Replicas = replicas
		return verdict
	}

	verdict := Progressing("%s", readyCount(replicas))
	verdict.Replicas = replicas
	if leftBehind != "" {
		verdict.Message += ", and " + leftBehind
		verdict.Note = verdict.Message
	}
	if replicas.Outdated > 0 {
		own = c.ofPresentTemplate(ctx, object, own)
	}
	if complete && healthrule.ConditionOf(object, string(appsv1.DeploymentAvailable)).Status != string(corev1.ConditionFalse) {
		verdict.Health, verdict.Message = v1alpha1.HealthHealthy, ""
		verdict = c.blame(verdict, recovering(own))
	} else {
		verdict = c.explain(ctx, object, verdict, running(own), unmade(replicas.Wanted, c.Pods.Under(assignment.RefOf(object))))
		verdict = pastDeadline(object, verdict)
	}
	if specSays(object, "paused") {
		return pausedDeployment(verdict)
	}
	return verdict
}

// pastDeadline fails a Deployment that has missed its progress deadline. A paused Deployment has no deadline, though it keeps the
// condition.
func pastDeadline(object *unstructured.Unstructured, verdict Verdict) Verdict {
	if !specSays(object, "paused") && healthrule.ConditionOf(object, string(appsv1.DeploymentProgressing)).Reason == assignment.ReasonProgressDeadline {
		verdict.Health, verdict.Reason = v1alpha1.HealthFailed, assignment.ReasonProgressDeadline
		verdict.Message += " (past the Deployment's progress deadline)"
	}
	return verdict
}

// JobOutcome says whether a Job has completed or failed.
func JobOutcome(job *unstructured.Unstructured) (complete, failed bool) {
	return healthrule.ConditionOf(job, string(batchv1.JobComplete)).Status == isTrue, healthrule.ConditionOf(job, string(batchv1.JobFailed)).Status == isTrue
}

// CompletedJob is the verdict on a Job that has run to its end.
func CompletedJob() Verdict {
	return Verdict{Health: v1alpha1.HealthHealthy, Replicas: Replicas{Wanted: 1, Ready: 1, Scheduled: 1}}
}

func (c Checker) job(ctx context.Context, job *unstructured.Unstructured) Verdict {
	own := c.ofPresentTemplate(ctx, job, c.podsOf(job))
	complete, failed := JobOutcome(job)
	if complete {
		return CompletedJob()
	}
	verdict := Progressing("has not completed")
	verdict.Replicas.Wanted = 1
	if failed {
		failure := healthrule.ConditionOf(job, string(batchv1.JobFailed))
		message := failure.Why()
		if cause := c.blame(verdict, own); cause.Health == v1alpha1.HealthDegraded {
			message += "; " + cause.Message
		}
		verdict = Failed(ReasonJobFailed, "%s", message)
		verdict.Replicas = Replicas{Wanted: 1, Scheduled: 1}
		return verdict
	}
	if specSays(job, "suspend") {
		return suspendedJob(job)
	}
	if slices.ContainsFunc(own, func(pod *pods.Pod) bool { return pod.NodeName != "" }) {
		verdict.Replicas.Scheduled = 1
	}
	return c.explain(ctx, job, verdict, own, max(1-int32(len(own)), 0))
}

func (c Checker) pod(ctx context.Context, pod *unstructured.Unstructured) Verdict {
	own := c.podsOf(pod)
	phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
	switch {
	case phase == string(corev1.PodSucceeded):
		return Healthy()
	case phase == string(corev1.PodFailed):
		return Failed("PodFailed", "%s", c.blame(Progressing("the pod has failed"), own).Message)
	case healthrule.ConditionOf(pod, string(corev1.PodReady)).Status == isTrue:
		return c.blame(Healthy(), recovering(own))
	}
	return c.explain(ctx, pod, Progressing("is not ready"), own, 0)
}

// OfPod judges a pod that a workload has made.
func OfPod(pod *pods.Pod, now time.Time) Verdict {
	switch fault := pod.Fault; {
	case pod.Terminating:
		return Progressing("is being deleted")
	case pod.Phase == corev1.PodSucceeded:
		return Healthy()
	case fault.HoldsAt(now):
		return Degraded(fault.Reason, "%s", fault.Message)
	case pod.Phase == corev1.PodFailed:
		return Failed("PodFailed", "the pod has failed")
	case pod.Ready:
		return Healthy()
	case pod.Unready != "":
		return Progressing("container %s has not passed its probes", pod.Unready)
	}
	return Progressing("is not ready")
}

func (c Checker) podsOf(object *unstructured.Unstructured) []*pods.Pod {
	return slices.DeleteFunc(c.Pods.Under(assignment.RefOf(object)), func(pod *pods.Pod) bool { return pod.Terminating })
}

// unmade counts the replicas that have no pod of any template. A terminating pod still counts as a pod, since its replacement will
// get its quota. Otherwise a rolling update within a tight quota would look like replicas that have to move to another cluster.
func unmade(wanted int32, all []*pods.Pod) int32 {
	return max(wanted-int32(len(running(all))), 0)
}

// running leaves out pods that have ended, such as evicted ones, which their workload has replaced.
func running(all []*pods.Pod) []*pods.Pod {
	return slices.DeleteFunc(slices.Clone(all), func(pod *pods.Pod) bool { return pod.Finished })
}

// recovering keeps the pods that count as ready, but have crashed a moment ago.
func recovering(all []*pods.Pod) []*pods.Pod {
	return slices.DeleteFunc(slices.Clone(all), func(pod *pods.Pod) bool { return pod.Fault == nil || pod.Fault.Until.IsZero() })
}
