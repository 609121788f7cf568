package kinds

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
)

// reasonDependencyCycle means that components, or steps, depend on each other in a ring.
const reasonDependencyCycle = "DependencyCycle"

// validateApp finds what would fail on every spoke alike. It repeats a little of the CRD's schema, which never sees
// the result of an override.
func validateApp(content *v1alpha1.AppContent) error {
	for i := range content.Components {
		component := &content.Components[i]
		err := errors.Join(validateTemplate(component), validateMounts(component), validateAttachments(component))
		if err != nil {
			return fmt.Errorf("component %s: %s", component.Name, strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	return nil
}

func validateTemplate(component *v1alpha1.Component) error {
	spec := &component.Template.Spec
	if err := validateContainers(spec); err != nil {
		return err
	}
	isJob := component.Type == v1alpha1.ComponentJob
	if spec.RestartPolicy != "" && isJob == (spec.RestartPolicy == corev1.RestartPolicyAlways) {
		return fmt.Errorf("a %s cannot have template.spec.restartPolicy %s", component.Type, spec.RestartPolicy)
	}
	return nil
}

func validateMounts(component *v1alpha1.Component) error {
	for _, config := range component.Configs {
		if !strings.HasPrefix(config.MountPath, "/") {
			return fmt.Errorf("config %s needs an absolute mountPath", config.Name)
		}
		for _, file := range slices.Sorted(maps.Keys(config.Files)) {
			if len(validation.IsConfigMapKey(file)) > 0 {
				return fmt.Errorf("config %s: the file name %q may hold only letters, digits, '-', '_' and '.'", config.Name, file)
			}
		}
	}
	for _, storage := range component.Storage {
		if !strings.HasPrefix(storage.MountPath, "/") || storage.Size.Sign() <= 0 {
			return fmt.Errorf("storage %s needs an absolute mountPath and a size", storage.Name)
		}
	}
	return nil
}

func validateAttachments(component *v1alpha1.Component) error {
	isJob, budget := component.Type == v1alpha1.ComponentJob, component.DisruptionBudget
	switch {
	case len(component.Storage) > 0 && component.Type != v1alpha1.ComponentStatefulSet:
		return errors.New("storage needs type StatefulSet")
	case component.Job != nil && !isJob:
		return errors.New("job needs type Job")
	case isJob && (component.Service != nil || component.Strategy != nil || budget != nil):
		return errors.New("a Job takes no service, strategy or disruptionBudget")
	case budget != nil && (budget.MinAvailable == nil) == (budget.MaxUnavailable == nil):
		return errors.New("disruptionBudget needs either minAvailable or maxUnavailable")
	case component.Service == nil && component.Export:
		return errors.New("export needs service")
	case component.Service == nil:
		return nil
	case component.Service.Selector != nil:
		return errors.New("nave sets service.selector")
	}
	for i, port := range component.Service.Ports {
		if len(validation.IsValidPortNum(int(port.Port))) > 0 {
			return fmt.Errorf("service.ports[%d].port must be between 1 and 65535", i)
		}
		if port.Name == "" && len(component.Service.Ports) > 1 {
			return fmt.Errorf("service.ports[%d] needs a name, since there are several", i)
		}
	}
	return nil
}

// sortedByDependency returns the components with each after what it depends on.
func sortedByDependency(content *v1alpha1.AppContent) ([]*v1alpha1.Component, error) {
	var ordered []*v1alpha1.Component
	var walk func(component *v1alpha1.Component, path []string) error
	walk = func(component *v1alpha1.Component, path []string) error {
		if slices.Contains(ordered, component) {
			return nil
		}
		if err := checkCycle(path, component.Name); err != nil {
			return err
		}
		for _, name := range component.DependsOn {
			dependency := componentNamed(content, name)
			if dependency == nil {
				return problemf(ReasonInvalidSpec, "component %s depends on %q, which is no component", component.Name, name)
			}
			if err := walk(dependency, append(path, component.Name)); err != nil {
				return err
			}
		}
		ordered = append(ordered, component)
		return nil
	}
	for i := range content.Components {
		if err := walk(&content.Components[i], nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// checkCycle returns a Problem if a path of dependencies has led back to a name that is on it.
func checkCycle(path []string, name string) error {
	if start := slices.Index(path, name); start >= 0 {
		return problemf(reasonDependencyCycle, "dependsOn has a cycle: %s", strings.Join(append(path[start:], name), " -> "))
	}
	return nil
}
