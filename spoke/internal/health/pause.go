package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

const isSuspended = "is suspended"

func specSays(object *unstructured.Unstructured, field string) bool {
	set, _, _ := unstructured.NestedBool(object.Object, "spec", field)
	return set
}

// pausedDeployment amends the verdict on a paused Deployment. The Deployment is healthy if it has nothing left to roll out, and a
// fault of its pods stays a fault.
func pausedDeployment(verdict Verdict) Verdict {
	replicas := &verdict.Replicas
	// Nothing is about to replace the pods of an earlier template, so they count.
	replicas.Ready = min(replicas.Serving, replicas.Wanted)
	replicas.Scheduled = max(replicas.Scheduled, replicas.Ready)
	verdict.Note = "is paused; " + readyCount(*replicas)
	if replicas.Outdated > 0 {
		verdict.Note += ", and " + onEarlierTemplate(replicas.Outdated)
	}
	switch verdict.Health {
	case v1alpha1.HealthHealthy:
	case v1alpha1.HealthProgressing:
		verdict = verdict.because(Paused("%s", verdict.Note))
	default:
		verdict.Message += " (it " + verdict.Note + ")"
	}
	return verdict
}

func readyCount(replicas Replicas) string {
	return fmt.Sprintf("%d of %d replicas are ready", replicas.Ready, replicas.Wanted)
}

func onEarlierTemplate(pods int32) string {
	if pods == 1 {
		return "1 pod runs an earlier template"
	}
	return fmt.Sprintf("%d pods run an earlier template", pods)
}

// leftByStrategy counts the outdated pods that a StatefulSet's or a DaemonSet's update strategy leaves to the user, and
// says why it does.
func leftByStrategy(object *unstructured.Unstructured, outdated int32) (left int32, why string) {
	if strategy, _, _ := unstructured.NestedString(object.Object, "spec", "updateStrategy", "type"); strategy == "OnDelete" {
		return outdated, "the update strategy is OnDelete"
	}
	partition := count(object, "spec", "updateStrategy", "rollingUpdate", "partition")
	return min(outdated, partition), fmt.Sprintf("the update's partition is %d", partition)
}

// suspendedJob is the verdict on a Job that was suspended before it finished. It is not healthy, since what waits for the Job
// needs its work done.
func suspendedJob(job *unstructured.Unstructured) Verdict {
	verdict := Paused("%s, with %d of %s", isSuspended, count(job, "status", "succeeded"),
		text.Count(max(count(job, "spec", "completions"), 1), "completion"))
	verdict.Replicas.Wanted = 1
	return verdict
}

// cronJob is healthy even while it is suspended, since nothing waits for its Jobs.
func cronJob(object *unstructured.Unstructured) Verdict {
	if specSays(object, "suspend") {
		return Noted(isSuspended)
	}
	return Healthy()
}
