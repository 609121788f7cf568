package dryrun

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/manifest"
)

// indexOfNamespace returns where a file declares a Namespace, or -1.
func indexOfNamespace(file []manifest.Object, name string) int {
	return slices.IndexFunc(file, func(object manifest.Object) bool {
		return assignment.RefOf(object.Unstructured) == assignment.Ref{Kind: "Namespace", Name: name}
	})
}

// createElsewhere handles an object whose namespace the same file would create. A dry run creates no Namespace, so this has
// the API server validate and default the object in another namespace, which exists.
func (a Applier) createElsewhere(ctx context.Context, object *unstructured.Unstructured) (Applied, error) {
	create := func(namespace, name string) (*unstructured.Unstructured, error) {
		trial := object.DeepCopy()
		trial.SetNamespace(namespace)
		trial.SetName(name)
		return trial, a.dryRun().Create(ctx, trial)
	}
	standIn := a.Namespace
	trial, err := create(standIn, object.GetName())
	if kube.LacksNamespace(err) || apierrors.IsForbidden(err) {
		standIn = metav1.NamespaceDefault
		trial, err = create(standIn, object.GetName())
	}
	if apierrors.IsAlreadyExists(err) {
		// The object's own name has passed validation by now.
		trial, err = create(standIn, "plan-"+rand.String(8))
	}
	if apierrors.IsForbidden(err) {
		return Applied{}, fmt.Errorf("its namespace does not exist yet, and the hub refuses to check it in %s (%s): run `kubectl create namespace %s` first",
			standIn, reword(err, object).Error(), object.GetNamespace())
	}
	trial.SetNamespace(object.GetNamespace())
	trial.SetName(object.GetName())
	return Applied{After: trial}, err
}
