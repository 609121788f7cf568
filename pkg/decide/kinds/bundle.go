package kinds

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
)

// maxBundleUnits is how many of a bundle's workloads count towards capacity.
const maxBundleUnits = 100

// bundle is a Bundle or a ClusterBundle, which differ only in having a namespace.
type bundle struct {
	kind   string
	object Object
	spec   *v1alpha1.BundleSpec
	status *v1alpha1.BundleStatus
}

func bundleOf(object *v1alpha1.Bundle) Resource {
	return bundle{kind: assignment.KindBundle, object: object, spec: &object.Spec, status: &object.Status}
}

func clusterBundleOf(object *v1alpha1.ClusterBundle) Resource {
	return bundle{kind: assignment.KindClusterBundle, object: object, spec: &object.Spec, status: &object.Status}
}

// BundleSpec returns nil for a resource that is no bundle.
func BundleSpec(resource Resource) *v1alpha1.BundleSpec {
	b, _ := resource.(bundle)
	return b.spec
}

// BundleStatus returns nil for a resource that is no bundle.
func BundleStatus(resource Resource) *v1alpha1.BundleStatus {
	b, _ := resource.(bundle)
	return b.status
}

func (b bundle) Copy() Resource {
	if namespaced, is := b.object.(*v1alpha1.Bundle); is {
		return bundleOf(namespaced.DeepCopy())
	}
	return clusterBundleOf(b.object.(*v1alpha1.ClusterBundle).DeepCopy())
}

func (b bundle) Object() Object                { return b.object }
func (b bundle) ID() v1alpha1.ResourceID       { return idOf(b.kind, b.object) }
func (b bundle) Status() *v1alpha1.FleetStatus { return &b.status.FleetStatus }

func (b bundle) Policy() Policy {
	return Policy{Placement: b.spec.Placement, Delivery: b.spec.Delivery, Publication: b.spec.Publication}
}

func (b bundle) Content(*manifest.Reader) (assignment.RevisionContent, []Source, error) {
	if err := b.validateRules(); err != nil {
		return assignment.RevisionContent{}, nil, problemf(ReasonInvalidSpec, "%v", err)
	}
	var sources []Source
	for _, part := range b.spec.ManifestsFrom {
		sources = append(sources, b.partSource(part))
	}
	for _, reference := range b.spec.ValuesFrom {
		sources = append(sources, valuesSource(b.ID(), reference))
	}
	for i, selection := range b.spec.Select {
		source, err := b.selectedSource(selection)
		if err != nil {
			return assignment.RevisionContent{}, nil, problemf(ReasonInvalidSpec, "select[%d]: %v", i, err)
		}
		sources = append(sources, source)
	}
	spec, err := json.Marshal(b.spec.BundleContent)
	if err != nil {
		return assignment.RevisionContent{}, nil, problemf(ReasonInvalidSpec, "spec cannot be encoded: %v", err)
	}
	return assignment.RevisionContent{Spec: spec, Overrides: b.spec.Overrides, Restarts: restartsOf(b.object)}, sources, nil
}

func (b bundle) partSource(part v1alpha1.PartReference) Source {
	source := coreSource(part.Kind, cmp.Or(b.object.GetNamespace(), part.Namespace, names.SystemNamespace), part.Name)
	source.Manifests = true
	return source
}

func (b bundle) selectedSource(selection v1alpha1.Selection) (Source, error) {
	version, err := schema.ParseGroupVersion(selection.APIVersion)
	if err != nil {
		return Source{}, err
	}
	source := Source{
		Kind:      version.WithKind(selection.Kind),
		Namespace: cmp.Or(b.object.GetNamespace(), selection.Namespace),
		Name:      selection.Name,
		Prune:     selection.Prune,
		Optional:  selection.Prune,
		Mirror:    selection.MirrorStatus,
	}
	if selection.LabelSelector != nil {
		source.Selector, err = metav1.LabelSelectorAsSelector(selection.LabelSelector)
	}
	return source, err
}

func (b bundle) validateRules() error {
	// The schema has these two rules too, but `nave render` asks no API server.
	if source := b.spec.Source; source != nil && (source.Helm == nil) == (source.Git == nil) {
		return errors.New("source: set either helm or git")
	}
	if b.spec.Source == nil && b.hasValues() {
		return errors.New("values are for a chart: set source")
	}
	for i, rule := range b.spec.Health {
		if _, err := healthrule.Compile(rule.Ready); err != nil {
			return fmt.Errorf("health[%d].ready: %w", i, err)
		}
		if _, err := healthrule.Compile(cmp.Or(rule.Failed, "false")); err != nil {
			return fmt.Errorf("health[%d].failed: %w", i, err)
		}
	}
	for i, field := range b.spec.StatusFields {
		if _, err := healthrule.ParsePath(field.JSONPath); err != nil {
			return fmt.Errorf("statusFields[%d].jsonPath: %w", i, err)
		}
		if _, err := assignment.NewTarget(&field.Target); err != nil {
			return fmt.Errorf("statusFields[%d].target: %w", i, err)
		}
	}
	for i, rule := range b.spec.Ignore {
		if _, err := assignment.NewTarget(rule.Target); err != nil {
			return fmt.Errorf("ignore[%d].target: %w", i, err)
		}
		for j, path := range rule.Paths {
			if _, err := assignment.ParseIgnoredPath(path); err != nil {
				return fmt.Errorf("ignore[%d].paths[%d]: %q %w", i, j, path, err)
			}
		}
	}
	if slices.Contains(b.spec.DependsOn, v1alpha1.BundleReference{Kind: b.kind, Name: b.object.GetName()}) {
		return fmt.Errorf("dependsOn has a cycle: %s depends on itself", b.object.GetName())
	}
	return nil
}

func (b bundle) Demand(base Rendering) assignment.Demand {
	return b.withWholeUnits(assignment.Demand{}, base.Content.Objects)
}

// withWholeUnits adds to a demand the workloads that it does not divide.
func (b bundle) withWholeUnits(demand assignment.Demand, objects []*unstructured.Unstructured) assignment.Demand {
	for _, object := range objects {
		ref, paths := assignment.RefOf(object), catalog.WorkloadOf(object)
		if ref.Group != appsv1.GroupName || paths.Replicas == "" || demand.DividedAs(ref) != nil {
			continue
		}
		template := podspec.TemplateAt(object, paths.Template)
		if template == nil {
			continue
		}
		replicas, found := assignment.PathOf(paths.Replicas).Count(object)
		if !found {
			replicas = 1
		}
		unit := assignment.Unit{Name: ref.UnitName(), Replicas: replicas, Pod: podOf(&template.Spec)}
		if i := slices.IndexFunc(demand.Units, func(u assignment.Unit) bool { return u.Name == unit.Name }); i >= 0 {
			demand.Units[i].Replicas += unit.Replicas
		} else if len(demand.Units) < maxBundleUnits {
			demand.Units = append(demand.Units, unit)
		}
	}
	return withOwnSelectors(demand, b.spec.Overrides)
}
