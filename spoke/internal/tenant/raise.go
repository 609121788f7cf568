package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
)

// annotationLevelUnknown marks a namespace that nave made with no Pod Security level, because the cluster did not show its
// default. It is a stored format.
const annotationLevelUnknown = "nave.dev/pod-security-unknown"

// raiseInterval is how often to look whether a namespace that is below its level can be raised.
const raiseInterval = 10 * time.Minute

// RaiseLevels runs until ctx ends. It raises each namespace that nave has created to the level that a new one would get, once
// nothing in the namespace violates that level. Pod Security evicts no pod, but it would refuse the pod's replacement.
func (t Tenants) RaiseLevels(ctx context.Context) error {
	level := unknownLevel
	for {
		var err error
		level, err = t.raiseAll(ctx, level)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot raise the Pod Security level of every tenant's namespace; trying again later")
		}
		if !pace.Sleep(ctx, raiseInterval) {
			return nil
		}
	}
}

// raiseAll is given the level that its last call returned, so that it makes no more dry runs once the level is known.
func (t Tenants) raiseAll(ctx context.Context, level podsecurity.Level) (podsecurity.Level, error) {
	var tenants corev1.NamespaceList
	if err := t.Client.List(ctx, &tenants, client.MatchingLabels{v1alpha1.LabelTenant: "true"}); err != nil {
		return level, err
	}
	anyBelow := func(level podsecurity.Level) bool {
		return slices.ContainsFunc(tenants.Items, func(namespace corev1.Namespace) bool { return below(&namespace, level) })
	}
	if anyBelow(podsecurity.LevelBaseline) || (level == unknownLevel && anyBelow(podsecurity.LevelRestricted)) {
		level = t.level(ctx)
	}
	var failures []error
	for _, namespace := range tenants.Items {
		if !below(&namespace, level) {
			continue
		}
		if err := t.raise(ctx, namespace.Name, level); err != nil {
			failures = append(failures, fmt.Errorf("namespace %s: %w", namespace.Name, err))
		}
	}
	return level, errors.Join(failures...)
}

// below reports whether nave has created a namespace, and the namespace has a lower level that nave may have set.
func below(namespace *corev1.Namespace, level podsecurity.Level) bool {
	switch has := namespace.Labels[podsecurity.EnforceLevelLabel]; {
	case namespace.Annotations[AnnotationImplied] == "" || namespace.DeletionTimestamp != nil:
		return false
	case has == "":
		return level != unknownLevel && namespace.Annotations[annotationLevelUnknown] != ""
	default:
		return level == podsecurity.LevelRestricted && has == string(podsecurity.LevelBaseline)
	}
}

// chosenByOwner reports whether a namespace's level was set by anybody but its creator, such as kubectl or a ClusterBundle.
func chosenByOwner(namespace *corev1.Namespace) bool {
	return slices.ContainsFunc(namespace.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		managed := kube.ManagedBy(entry)
		return managed.Has(fieldpath.MakePathOrDie("metadata", "labels", podsecurity.EnforceLevelLabel)) &&
			!managed.Has(fieldpath.MakePathOrDie("metadata", "annotations", AnnotationImplied))
	})
}

func (t Tenants) raise(ctx context.Context, name string, level podsecurity.Level) error {
	// The cache has no managed fields.
	namespace := &corev1.Namespace{}
	if err := t.Reader.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil || !below(namespace, level) || chosenByOwner(namespace) {
		return client.IgnoreNotFound(err)
	}
	logger := log.FromContext(ctx).WithValues("namespace", name, "podSecurity", level)
	violator, err := t.violator(ctx, name, level)
	if err != nil {
		return err
	}
	if violator != "" {
		logger.Info("A tenant's namespace stays below its Pod Security level while an object there violates that level", "object", violator)
		return nil
	}
	patch := client.MergeFromWithOptions(namespace.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, podsecurity.EnforceLevelLabel, string(level))
	delete(namespace.Annotations, annotationLevelUnknown)
	if err := t.Client.Patch(ctx, namespace, patch); err != nil {
		return err
	}
	logger.Info("Raised the Pod Security level of a tenant's namespace")
	return nil
}
