package kinds

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
)

// pathsOf says where a workload has its numbers: by the rule, or else the catalog, or else its kind's scale subresource. own is
// as assignment.Unit.OwnPath.
func (d *Division) pathsOf(object *unstructured.Unstructured, rule v1alpha1.DivideRule) (_ *v1alpha1.DividedWorkload, own bool, err error) {
	known := catalog.WorkloadOf(object)
	workload := &v1alpha1.DividedWorkload{
		Object:       v1alpha1.PayloadObject(assignment.RefOf(object)),
		ScalePaths:   v1alpha1.ScalePaths{ReplicasPath: cmp.Or(rule.ReplicasPath, known.Replicas)},
		ReadyPath:    cmp.Or(rule.ReadyPath, known.Ready),
		TemplatePath: cmp.Or(rule.TemplatePath, known.Template),
	}
	own = workload.ReplicasPath != known.Replicas
	if workload.ReplicasPath == "" {
		workload.ScalePaths, own = d.scalePaths(object)
	}
	switch {
	case workload.ReplicasPath == "" && catalog.IsCustom(workload.Object.Group):
		return nil, false, errors.New("its kind is not in nave's catalog, and no cluster reports a scale subresource for it; give divide a replicasPath")
	case workload.ReplicasPath == "":
		return nil, false, errors.New("it has no replicas; narrow the target in divide")
	}
	err = cmp.Or(
		checkPath("replicasPath", workload.ReplicasPath, assignment.ParseIgnoredPath),
		checkPath("templatePath", workload.TemplatePath, assignment.ParseIgnoredPath),
		checkPath("readyPath", workload.ReadyPath, assignment.ParsePath))
	if err == nil && rule.ReplicasPath != "" && assignment.PathOf(rule.ReplicasPath).Find(object) == nil {
		err = fmt.Errorf("it has no field %s; correct replicasPath", rule.ReplicasPath)
	}
	if err == nil && own && !catalog.IsCustom(workload.Object.Group) {
		err = fmt.Errorf("%s does not hold its replicas; remove replicasPath, which is for custom resources", workload.ReplicasPath)
	}
	return workload, own, err
}

func checkPath(field, text string, parse func(string) (assignment.Path, error)) error {
	if path, err := parse(text); text != "" && (err != nil || slices.Contains(path, assignment.Every)) {
		return fmt.Errorf("%s %q is not the path of one field; write one like spec.replicas", field, text)
	}
	return nil
}

// scalePaths reads the CRD if the bundle has it. Otherwise it takes what most clusters report, so that no single one decides.
func (d *Division) scalePaths(object *unstructured.Unstructured) (paths v1alpha1.ScalePaths, inBundle bool) {
	isKind := func(kind v1alpha1.ScalableKind) bool {
		return kind.APIVersion == object.GetAPIVersion() && kind.Kind == object.GetKind()
	}
	for _, other := range d.objects {
		var definition apiextensionsv1.CustomResourceDefinition
		if other.GetKind() == "CustomResourceDefinition" && runtime.DefaultUnstructuredConverter.FromUnstructured(other.Object, &definition) == nil {
			if kind := find(catalog.ScalableKinds(&definition), isKind); kind.Kind != "" {
				return kind.ScalePaths, true
			}
		}
	}
	votes := map[v1alpha1.ScalePaths]int{}
	for _, cluster := range d.clusters {
		if kind := find(cluster.ScalableKinds, isKind); kind.Kind != "" {
			votes[kind.ScalePaths]++
			if votes[kind.ScalePaths] > votes[paths] {
				paths = kind.ScalePaths
			}
		}
	}
	return paths, false
}
