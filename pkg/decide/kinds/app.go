package kinds

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/podspec"
)

type app struct {
	*v1alpha1.App
}

func (a app) Object() Object                { return a.App }
func (a app) Copy() Resource                { return app{a.DeepCopy()} }
func (a app) ID() v1alpha1.ResourceID       { return idOf(assignment.KindApp, a.App) }
func (a app) Status() *v1alpha1.FleetStatus { return &a.App.Status.FleetStatus }

func (a app) Policy() Policy {
	return Policy{Placement: a.Spec.Placement.Whole(), Delivery: a.Spec.Delivery, Publication: a.Spec.Publication}
}

func (a app) Content(reader *manifest.Reader) (assignment.RevisionContent, []Source, error) {
	base := a.Spec.AppContent.DeepCopy()
	for i := range base.Components {
		a.normalize(&base.Components[i])
	}
	spec, err := json.Marshal(base)
	if err != nil {
		return assignment.RevisionContent{}, nil, problemf(ReasonInvalidSpec, "spec cannot be encoded: %v", err)
	}
	content := assignment.RevisionContent{Spec: spec, Overrides: untargeted(a.Spec.Overrides)}
	sources := a.generatedSources()
	follow := func(variant *v1alpha1.AppContent) {
		for i := range variant.Components {
			sources.follow(&variant.Components[i].Template.Spec)
		}
	}
	var dividedErr error
	err = tryOverrides(reader, content, func(document []byte, index int) ([]byte, error) {
		document, variant, err := overrideApp(reader, noCluster, document, base, a.Spec.Overrides[index])
		if err == nil {
			follow(variant)
			dividedErr = cmp.Or(dividedErr, a.checkDividedReplicas(variant, index))
		}
		return document, err
	})
	follow(base)
	return content, sources.list, cmp.Or(err, dividedErr)
}

// normalize takes out of a component what is not content, and puts in what is.
func (a app) normalize(component *v1alpha1.Component) {
	component.PerCluster = false
	if component.Type == "" {
		component.Type = v1alpha1.ComponentDeployment
	}
	switch {
	case component.Type == v1alpha1.ComponentJob:
		return
	case component.Autoscaling != nil:
		component.Autoscaling.MinReplicas, component.Autoscaling.MaxReplicas = new(fromShare), fromShare
	default:
		component.Replicas = new(fromShare)
	}
	restart := strings.TrimSpace(a.Annotations[v1alpha1.AnnotationRestart] + " " + a.Annotations[v1alpha1.AnnotationRestart+"."+component.Name])
	if restart != "" {
		metav1.SetMetaDataAnnotation(&component.Template.ObjectMeta, v1alpha1.AnnotationRestart, restart)
	}
}

func (a app) generatedSources() *followed {
	sources := &followed{namespace: a.Namespace}
	for i, generated := range a.Spec.GeneratedSecrets {
		source := followedSource(podspec.Secret, a.Namespace, generated.Name)
		source.Generate = &a.Spec.GeneratedSecrets[i]
		sources.add(source)
	}
	return sources
}

func (a app) divides(component *v1alpha1.Component) bool {
	return a.Spec.Placement.ReplicaMode.Divides() && !component.PerCluster && component.Type != v1alpha1.ComponentJob
}

func (a app) checkDividedReplicas(variant *v1alpha1.AppContent, override int) error {
	for i := range a.Spec.Components {
		component := &a.Spec.Components[i]
		replicas, maxReplicas := pinnedReplicas(componentNamed(variant, component.Name))
		if a.divides(component) && (replicas != nil || maxReplicas != nil) {
			return problemf(ReasonInvalidOverride,
				"overrides[%d] sets the replicas of %s, which are divided: use placement.weights, or make it perCluster", override, component.Name)
		}
	}
	return nil
}

func (a app) Demand(base Rendering) assignment.Demand {
	var demand assignment.Demand
	for i := range a.Spec.Components {
		component := &a.Spec.Components[i]
		dependsOn := slices.DeleteFunc(slices.Clone(component.DependsOn), func(name string) bool {
			return runsOnce(componentNamed(&a.Spec.AppContent, name))
		})
		if runsOnce(component) {
			demand.Once = append(demand.Once, assignment.Once{Name: component.Name, Content: base.Units[component.Name], DependsOn: dependsOn})
			continue
		}
		unit := assignment.Unit{
			Name:      component.Name,
			Replicas:  ptr.Deref(component.Replicas, 1),
			Divisible: a.divides(component),
			Pod:       podOf(&component.Template.Spec),
			DependsOn: dependsOn,
		}
		if scaling := component.Autoscaling; scaling != nil {
			unit.Replicas, unit.MaxReplicas = ptr.Deref(scaling.MinReplicas, 1), scaling.MaxReplicas
		}
		demand.Units = append(demand.Units, unit)
	}
	return withOwnSelectors(demand, untargeted(a.Spec.Overrides))
}

func runsOnce(component *v1alpha1.Component) bool {
	return component.Job != nil && component.Job.Scope == v1alpha1.JobOnce
}

// componentNamed returns nil if there is none.
func componentNamed(content *v1alpha1.AppContent, name string) *v1alpha1.Component {
	for i := range content.Components {
		if content.Components[i].Name == name {
			return &content.Components[i]
		}
	}
	return nil
}

// pinnedReplicas returns the counts that an override has put in the place of the share's.
func pinnedReplicas(component *v1alpha1.Component) (replicas, maxReplicas *int32) {
	if scaling := component.Autoscaling; scaling != nil {
		return pinned(scaling.MinReplicas), pinned(&scaling.MaxReplicas)
	}
	return pinned(component.Replicas), nil
}
