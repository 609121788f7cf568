package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
)

const (
	defaultFinallyTimeout = 10 * time.Minute
	defaultBackoff        = 2 * time.Second
	// stepGrace is short because a shell that is a container's first process ignores the request to stop.
	stepGrace int64 = 5

	outputsPath     = "/dev/nave-outputs"
	workspaceVolume = "nave-workspace"
)

// templateOf returns a copy of a step's pod, or nil for one that runs in a pool.
func templateOf(step *v1alpha1.Step) *corev1.PodTemplateSpec {
	if step.Container == nil {
		return step.Template.DeepCopy()
	}
	container := *step.Container.DeepCopy()
	container.Name = cmp.Or(container.Name, "step")
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
}

// RunSources says which hub objects follow a Workflow's steps.
func RunSources(workflow *v1alpha1.Workflow) []Source {
	sources := followed{namespace: workflow.Namespace}
	for _, step := range slices.Concat(workflow.Spec.Steps, workflow.Spec.Finally) {
		if template := templateOf(&step); template != nil {
			sources.follow(&template.Spec)
		}
	}
	return sources.list
}

// Freeze renders a Workflow for one run, with the objects that the hub has of its sources.
func Freeze(reader *manifest.Reader, workflow *v1alpha1.Workflow, run *v1alpha1.WorkflowRun, found []*unstructured.Unstructured) (*assignment.Frozen, error) {
	spec, own := &workflow.Spec, run.Spec.RunSettings
	frozen := &assignment.Frozen{MaxConcurrentRuns: spec.MaxConcurrentRuns, Settings: spec.RunSettings}
	settings := &frozen.Settings
	settings.Placement, settings.Failover = cmp.Or(own.Placement, spec.Placement), cmp.Or(own.Failover, spec.Failover)
	settings.ServiceAccountName = cmp.Or(own.ServiceAccountName, spec.ServiceAccountName)
	var err error
	if frozen.Parameters, err = Parameters(spec, run.Spec.Parameters); err != nil {
		return nil, err
	}
	if err := cmp.Or(CheckWorkflow(spec), checkSettings(spec, *settings)); err != nil {
		return nil, err
	}
	config := follower{prefix: run.Name + ".run", labels: map[string]string{v1alpha1.LabelRun: run.Name}, namespace: run.Namespace, sources: found}
	for i, step := range slices.Concat(spec.Steps, spec.Finally) {
		planned := planStep(&step, i >= len(spec.Steps))
		if planned.Template != nil {
			if err := countWorkspace(reader, &planned.Template.Spec, spec.Workspace); err != nil {
				return nil, problemf(ReasonInvalidSpec, "step %s: with the workspace mounted in each container, it is %v", step.Name, err)
			}
			equip(&planned.Template.Spec, run.Name, spec.Workspace, settings.ServiceAccountName)
			if planned.Expects, err = config.follow(&planned.Template.Spec); err != nil {
				return nil, err
			}
		}
		frozen.Steps = append(frozen.Steps, planned)
	}
	for _, object := range config.shared {
		frozen.Objects = append(frozen.Objects, object.Unstructured)
	}
	if spec.Workspace != nil {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(workspacePVC(run, spec.Workspace))
		if err != nil {
			return nil, fmt.Errorf("encode the workspace: %w", err)
		}
		delete(fields, "status")
		frozen.Objects = append(frozen.Objects, &unstructured.Unstructured{Object: fields})
	}
	return frozen, nil
}

func planStep(step *v1alpha1.Step, finally bool) assignment.Step {
	planned := assignment.Step{
		Name: step.Name, Finally: finally, DependsOn: step.DependsOn, Template: templateOf(step), Pool: step.PoolName, Command: step.Command,
		Inputs: step.Inputs, Outputs: step.Outputs, Retries: step.Retries, Optional: step.Optional,
		Backoff: ptr.Deref(step.Backoff, metav1.Duration{Duration: defaultBackoff}),
		Timeout: ptr.Deref(step.Timeout, metav1.Duration{}),
	}
	if finally && step.Timeout == nil {
		planned.Timeout.Duration = defaultFinallyTimeout
	}
	return planned
}

func countWorkspace(reader *manifest.Reader, spec *corev1.PodSpec, workspace *v1alpha1.Workspace) error {
	if workspace == nil {
		return nil
	}
	return countMounts(reader, spec, []corev1.VolumeMount{{Name: workspaceVolume, MountPath: workspace.MountPath}})
}

// equip gives a step's pod all but its inputs. The outputs are the first container's last message, which the kubelet
// puts into the pod's status, so they need no sidecar and outlast any restart of the agent.
func equip(spec *corev1.PodSpec, run string, workspace *v1alpha1.Workspace, account string) {
	spec.RestartPolicy, spec.ServiceAccountName = corev1.RestartPolicyNever, cmp.Or(spec.ServiceAccountName, account)
	spec.TerminationGracePeriodSeconds = cmp.Or(spec.TerminationGracePeriodSeconds, new(stepGrace))
	first := &spec.Containers[0]
	first.TerminationMessagePath, first.TerminationMessagePolicy = outputsPath, corev1.TerminationMessageReadFile
	first.Env = append(first.Env, corev1.EnvVar{Name: assignment.EnvOutputs, Value: outputsPath})
	if workspace == nil {
		return
	}
	volume := corev1.Volume{Name: workspaceVolume}
	volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: workspaceName(run)}
	spec.Volumes = append(spec.Volumes, volume)
	for _, container := range podspec.Containers(spec) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: cmp.Or(workspace.MountPath, "/workspace")})
	}
	if workspace.AccessMode != corev1.ReadWriteMany {
		keepTogether(spec, run)
	}
}

// keepTogether puts the pods of a run on one node, since their volume attaches to only one. The first matches itself.
func keepTogether(spec *corev1.PodSpec, run string) {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	affinity := cmp.Or(spec.Affinity.PodAffinity, &corev1.PodAffinity{})
	affinity.RequiredDuringSchedulingIgnoredDuringExecution = append(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelRun: run}},
	})
	spec.Affinity.PodAffinity = affinity
}

func workspaceName(run string) string {
	return run + "-workspace"
}

func workspacePVC(run *v1alpha1.WorkflowRun, workspace *v1alpha1.Workspace) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: workspaceName(run.Name), Labels: map[string]string{v1alpha1.LabelRun: run.Name}},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{cmp.Or(workspace.AccessMode, corev1.ReadWriteOnce)},
			StorageClassName: workspace.StorageClassName,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: workspace.Size}},
		},
	}
}

// RunDemand has the steps that are still to run, each of which must fit on its own. Its one replica is the largest of them.
func RunDemand(f *assignment.Frozen, run *v1alpha1.WorkflowRun) assignment.Demand {
	unit := assignment.Unit{Name: assignment.UnitSteps, Replicas: 1}
	for i, step := range f.Steps {
		if step.Template == nil || i < len(run.Status.Steps) && run.Status.Steps[i].Phase == v1alpha1.StepSucceeded {
			continue
		}
		pod := podOf(&step.Template.Spec)
		if len(unit.Steps) == 0 || compareSize(pod, unit.Pod) > 0 {
			unit.Pod = pod
		}
		unit.Steps = append(unit.Steps, assignment.StepPod{Name: step.Name, Pod: pod})
	}
	return assignment.Demand{Units: []assignment.Unit{unit}}
}

// compareSize goes by what is scarcest: extended resources, then CPU, then memory.
func compareSize(a, b assignment.Pod) int {
	extended := func(pod assignment.Pod) (sum float64) {
		for name, request := range pod.Requests {
			if podspec.IsExtended(name) {
				sum += request.AsApproximateFloat64()
			}
		}
		return sum
	}
	return cmp.Or(cmp.Compare(extended(a), extended(b)), a.Requests.Cpu().Cmp(*b.Requests.Cpu()), a.Requests.Memory().Cmp(*b.Requests.Memory()))
}

// RenderRun makes the payload for a run's present spec. It names the steps that have succeeded, so that a cluster
// which does not know of them does not run them again. With recall, it asks the spoke to give the run back.
func RenderRun(f *assignment.Frozen, run *v1alpha1.WorkflowRun, recall bool) (assignment.Encoded, error) {
	payload := assignment.Run{
		Steps: f.Steps, Parameters: f.Parameters,
		Timeout: metav1.Duration{Duration: f.Timeout(run)}, Cancel: run.Spec.Cancel, Suspend: run.Spec.Suspend, Recall: recall,
	}
	for _, step := range run.Status.Steps {
		if step.Phase == v1alpha1.StepSucceeded {
			payload.Done = append(payload.Done, step)
		}
	}
	spec := text.JSON(payload)
	encoded, err := assignment.Encode(assignment.SharesOf(idOf(assignment.KindWorkflowRun, run)), assignment.Content{Spec: spec, Objects: f.Objects})
	if err != nil {
		return encoded, problemf(ReasonInvalidSpec, "%v", err)
	}
	return encoded, nil
}
