package pods

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
)

const (
	// daemonSetGenerationLabel tells the pods of one DaemonSet template from those of the next.
	daemonSetGenerationLabel   = "pod-template-generation"
	defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"
)

// CronJobOf returns the CronJob that may have created a workload. A CronJob names its Jobs after itself and the scheduled minute.
func CronJobOf(workload assignment.Ref) (cronJob assignment.Ref, possible bool) {
	name, numbered := strings.CutSuffix(strings.TrimRight(workload.Name, "0123456789"), "-")
	return assignment.Ref{Kind: "CronJob", Namespace: workload.Namespace, Name: name}, numbered && workload.Kind == "Job"
}

// Pod is the little that the agent keeps of each pod of its cluster.
type Pod struct {
	// ObjectMeta holds the name, the namespace, the resource version, the labels and the time of creation only.
	metav1.ObjectMeta

	NodeName, IP string
	// Finished says that the pod has succeeded or failed, and so reserves nothing.
	Finished    bool
	Terminating bool
	Ready       bool
	// Requests is what the scheduler counts for the pod.
	Requests corev1.ResourceList

	// Workload is the pod's Deployment or other controller, or else the pod itself. It has no API group, so WorkloadAPI
	// has its apiVersion.
	Workload    assignment.Ref
	WorkloadAPI string
	// Template tells which of its workload's templates the pod was made from: a ReplicaSet's name, a StatefulSet's
	// revision, a DaemonSet's generation or another controller's UID.
	Template string
	// Configs lists the ConfigMaps and Secrets that the pod uses, as Kind/name.
	Configs []string
	// Fault is what is wrong with the pod, if anything is.
	Fault *Fault
	// Starting says that the node has not started the pod's containers yet.
	Starting bool
	// Unready names a container that runs and does not pass its probes.
	Unready string

	Phase corev1.PodPhase
	// Containers has the init containers first. DefaultContainer is the one that the pod's annotation names, or
	// else the first of its template.
	Containers       []Container
	DefaultContainer string
	// Ending is how the template's containers have ended, once all have. Only a pod with an injected sidecar has one.
	Ending *Ending
	// These are the values of nave's labels. Only a worker has a Pool, and a step counts as a component.
	Component, Pool, Session, Run string
	// StartedAt is when a run's step started in it.
	StartedAt time.Time
}

// Status says in one word how the pod does, as kubectl would.
func (p *Pod) Status() string {
	switch {
	case p.Terminating:
		return "Terminating"
	case p.Phase == corev1.PodSucceeded, p.Ending != nil && p.Ending.Succeeded:
		return "Completed"
	case p.Fault != nil && p.Fault.Until.IsZero():
		return p.Fault.Reason
	}
	return string(p.Phase)
}

// Refs lists all that the pod may belong to, without API groups. The most specific comes first: a claimed worker's Session or run
// comes before its pool.
func (p *Pod) Refs() (refs []assignment.Ref) {
	for _, ref := range []assignment.Ref{{Kind: assignment.KindSession, Name: p.Session}, {Kind: assignment.KindWorkflowRun, Name: p.Run}, {Kind: assignment.KindWorkerPool, Name: p.Pool}} {
		ref.Namespace = p.Namespace
		if ref.Name != "" {
			refs = append(refs, ref)
		}
	}
	refs = append(refs, p.Workload)
	if cronJob, possible := CronJobOf(p.Workload); possible {
		refs = append(refs, cronJob)
	}
	return refs
}

// Trim reduces a pod to what the agent keeps.
func Trim(pod *corev1.Pod) *Pod {
	trimmed := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: pod.Name, Namespace: pod.Namespace, ResourceVersion: pod.ResourceVersion, Labels: pod.Labels, CreationTimestamp: pod.CreationTimestamp,
		},
		NodeName:    pod.Spec.NodeName,
		IP:          pod.Status.PodIP,
		Finished:    pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		Terminating: pod.DeletionTimestamp != nil,
		Requests:    resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}),
		Fault:       faultOf(pod),

		Phase:            pod.Status.Phase,
		Containers:       containersOf(pod),
		DefaultContainer: pod.Annotations[defaultContainerAnnotation],
		Component:        cmp.Or(pod.Labels[v1alpha1.LabelStep], pod.Labels[v1alpha1.LabelComponent]),
	}
	trimmed.DefaultContainer, trimmed.Ending = cmp.Or(trimmed.DefaultContainer, trimmed.First()), endingOf(pod, trimmed.Containers)
	if trimmed.Ending != nil && trimmed.Ending.Succeeded {
		// A sidecar that is stopped may exit with any code.
		trimmed.Fault = nil
	}
	pool := v1alpha1.ResourceID{Kind: assignment.KindWorkerPool, Namespace: pod.Namespace, Name: pod.Labels[v1alpha1.LabelPool]}
	if pool.Name != "" && pod.Labels[v1alpha1.LabelOwner] == names.OwnerID(pool) && metav1.GetControllerOfNoCopy(pod) == nil {
		trimmed.Pool, trimmed.Session = pool.Name, pod.Labels[v1alpha1.LabelSession]
	}
	if pod.Labels[v1alpha1.LabelOwner] != "" && metav1.GetControllerOfNoCopy(pod) == nil {
		trimmed.Run = pod.Labels[v1alpha1.LabelRun]
		trimmed.StartedAt, _ = time.Parse(time.RFC3339Nano, pod.Annotations[assignment.AnnotationStartedAt])
	}
	trimmed.Workload, trimmed.Template = workloadOf(pod)
	trimmed.WorkloadAPI = cmp.Or(metav1.GetControllerOfNoCopy(pod), &metav1.OwnerReference{APIVersion: "v1"}).APIVersion
	trimmed.Ready = slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	trimmed.Starting = pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != ""
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Running != nil && !container.Ready {
			trimmed.Unready = container.Name
		}
	}
	for _, ref := range podspec.References(&pod.Spec) {
		if config := ref.Kind + "/" + *ref.Name; !slices.Contains(trimmed.Configs, config) {
			trimmed.Configs = append(trimmed.Configs, config)
		}
	}
	return trimmed
}

func workloadOf(pod *corev1.Pod) (workload assignment.Ref, template string) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return assignment.Ref{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, string(pod.UID)
	}
	workload = assignment.Ref{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
	switch owner.Kind {
	case "ReplicaSet":
		suffix := "-" + pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		if deployment, found := strings.CutSuffix(owner.Name, suffix); found {
			return assignment.Ref{Kind: "Deployment", Namespace: pod.Namespace, Name: deployment}, owner.Name
		}
	case "StatefulSet":
		return workload, pod.Labels[appsv1.StatefulSetRevisionLabel]
	case "DaemonSet":
		return workload, pod.Labels[daemonSetGenerationLabel]
	}
	return workload, string(owner.UID)
}
