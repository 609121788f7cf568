package kinds

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
)

// componentBuilder turns a component into Kubernetes objects. They have no replicas: the spoke takes those from its
// share.
type componentBuilder struct {
	app, namespace string
	*v1alpha1.Component
}

// objects returns the component's objects, to be applied from first to last.
func (b componentBuilder) objects() []runtime.Object {
	var objects []runtime.Object
	template := b.Template.DeepCopy()
	template.Labels = b.withSelector(template.Labels)
	for _, config := range b.Configs {
		configMap := b.configMap(config)
		objects = append(objects, configMap)
		volume := corev1.Volume{Name: "config-" + config.Name}
		volume.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap.Name}}
		template.Spec.Volumes = append(template.Spec.Volumes, volume)
		mount(template, corev1.VolumeMount{Name: volume.Name, MountPath: config.MountPath, ReadOnly: true})
	}
	if b.Service != nil {
		objects = append(objects, b.service())
	}
	if b.Service != nil && b.Export {
		objects = append(objects, &mcs.ServiceExport{
			TypeMeta: metav1.TypeMeta{APIVersion: mcs.GroupVersion.String(), Kind: mcs.ServiceExportKindName}, ObjectMeta: b.meta(),
		})
	}
	switch b.Type {
	case v1alpha1.ComponentStatefulSet:
		objects = append(objects, b.statefulSet(template))
	case v1alpha1.ComponentJob:
		objects = append(objects, b.job(template))
	default:
		objects = append(objects, b.deployment(template))
	}
	if b.Autoscaling != nil {
		objects = append(objects, b.autoscaler())
	}
	if b.DisruptionBudget != nil {
		objects = append(objects, b.disruptionBudget())
	}
	return objects
}

func (b componentBuilder) objectName() string {
	return b.app + "-" + b.Name
}

func (b componentBuilder) withSelector(labels map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, labels)
	all[v1alpha1.LabelApp], all[v1alpha1.LabelComponent] = b.app, b.Name
	return all
}

func (b componentBuilder) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: b.withSelector(nil)}
}

func (b componentBuilder) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: b.objectName(), Namespace: b.namespace, Labels: b.withSelector(nil)}
}

func mount(template *corev1.PodTemplateSpec, volume corev1.VolumeMount) {
	for _, container := range podspec.Containers(&template.Spec) {
		container.VolumeMounts = append(container.VolumeMounts, volume)
	}
}

func (b componentBuilder) configMap(config v1alpha1.Config) *corev1.ConfigMap {
	files := text.JSON(config.Files)
	meta := b.meta()
	meta.Name += "-" + config.Name + "-" + names.Hash(hashDigits, []byte(b.app), []byte(b.Name), files)
	return &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta, Data: config.Files}
}

func (b componentBuilder) service() *corev1.Service {
	spec := b.Service.DeepCopy()
	spec.Selector = b.withSelector(nil)
	// Stating the defaults makes them nave's fields, so that a change to them is repaired.
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		port.TargetPort = cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
	}
	return &corev1.Service{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: b.meta(), Spec: *spec}
}

func (b componentBuilder) strategy() (kind string, rolling *v1alpha1.RollingUpdate) {
	const rollingUpdate = "RollingUpdate"
	strategy := ptr.Deref(b.Strategy, v1alpha1.Strategy{})
	if kind = cmp.Or(strategy.Type, rollingUpdate); kind != rollingUpdate {
		return kind, nil
	}
	return kind, cmp.Or(strategy.RollingUpdate, &v1alpha1.RollingUpdate{})
}

func (b componentBuilder) deployment(template *corev1.PodTemplateSpec) *appsv1.Deployment {
	kind, rolling := b.strategy()
	strategy := appsv1.DeploymentStrategy{Type: appsv1.DeploymentStrategyType(kind)}
	if rolling != nil {
		strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: rolling.MaxSurge, MaxUnavailable: rolling.MaxUnavailable}
	}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: b.meta(),
		Spec:       appsv1.DeploymentSpec{Selector: b.selector(), Template: *template, Strategy: strategy},
	}
}

func (b componentBuilder) statefulSet(template *corev1.PodTemplateSpec) *appsv1.StatefulSet {
	var claims []corev1.PersistentVolumeClaim
	for _, storage := range b.Storage {
		mount(template, corev1.VolumeMount{Name: storage.Name, MountPath: storage.MountPath})
		claims = append(claims, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: storage.Name},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: storage.StorageClassName,
				Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: storage.Size}},
			},
		})
	}
	kind, rolling := b.strategy()
	strategy := appsv1.StatefulSetUpdateStrategy{Type: appsv1.StatefulSetUpdateStrategyType(kind)}
	if rolling != nil {
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: rolling.Partition, MaxUnavailable: rolling.MaxUnavailable}
	}
	return &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: b.meta(),
		Spec: appsv1.StatefulSetSpec{
			Selector:             b.selector(),
			ServiceName:          b.objectName(),
			Template:             *template,
			VolumeClaimTemplates: claims,
			UpdateStrategy:       strategy,
			// Under OrderedReady a pod that never becomes ready is never replaced, so a bad revision could not be undone.
			PodManagementPolicy: appsv1.ParallelPodManagement,
		},
	}
}

func (b componentBuilder) job(template *corev1.PodTemplateSpec) *batchv1.Job {
	template.Spec.RestartPolicy = cmp.Or(template.Spec.RestartPolicy, corev1.RestartPolicyNever)
	settings := ptr.Deref(b.Job, v1alpha1.JobSettings{})
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: b.meta(),
		Spec:       batchv1.JobSpec{Template: *template, BackoffLimit: settings.BackoffLimit, ActiveDeadlineSeconds: settings.ActiveDeadlineSeconds},
	}
}

func (b componentBuilder) autoscaler() *autoscalingv2.HorizontalPodAutoscaler {
	return &autoscalingv2.HorizontalPodAutoscaler{
		TypeMeta:   metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"},
		ObjectMeta: b.meta(),
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: string(b.Type), Name: b.objectName()},
			Metrics:        b.Autoscaling.Metrics,
			Behavior:       b.Autoscaling.Behavior,
		},
	}
}

func (b componentBuilder) disruptionBudget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: b.meta(),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:       b.selector(),
			MinAvailable:   b.DisruptionBudget.MinAvailable,
			MaxUnavailable: b.DisruptionBudget.MaxUnavailable,
		},
	}
}
