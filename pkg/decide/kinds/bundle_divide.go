package kinds

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/variables"
)

// Division says which numbers of a bundle the clusters share.
type Division struct {
	// Demand takes the place of Resource.Demand.
	Demand assignment.Demand

	bundle bundle
	// objects are those of the content, as a payload has them.
	objects  []*unstructured.Unstructured
	clusters []*placement.Cluster
}

// Divide works out the division of a bundle's content. It returns nil for another kind, and for a bundle that divides nothing.
// The clusters tell of the kinds that have a scale subresource, and chart is as in Inputs. The error is a Problem.
func Divide(resource Resource, reader *manifest.Reader, content assignment.RevisionContent, chart []byte, clusters []*placement.Cluster) (*Division, error) {
	b, isBundle := resource.(bundle)
	if !isBundle || !b.spec.Placement.ReplicaMode.Divides() {
		return nil, nil
	}
	unused, met := *reader, map[string]bool{}
	template, err := b.Parse(reader, content)
	if err != nil {
		return nil, err
	}
	base, err := template(reader, Inputs{Variables: variables.Expander{Lenient: true, Used: met}, Chart: chart})
	if err != nil {
		return nil, err
	}
	d := &Division{bundle: b, objects: base.Content.Objects, clusters: clusters}
	if err := d.addUnits(); err != nil {
		return nil, problemf(assignment.ReasonInvalidDivision, "%v", err)
	}
	d.Demand.Together = true
	d.Demand = b.withWholeUnits(d.Demand, d.objects)
	d.addBudgets()
	if err = d.checkOverrides(reader); err == nil && len(met) > 0 {
		err = d.checkVariables(&unused, content)
	}
	d.objects = nil
	return d, err
}

// addUnits adds a unit for each workload that is to be divided.
func (d *Division) addUnits() error {
	rules, err := d.rules()
	if err != nil {
		return err
	}
	for i, object := range d.objects {
		if rules[i] == nil {
			continue
		}
		unit, err := d.unitOf(object, *rules[i])
		if err != nil {
			return fmt.Errorf("%s cannot be divided: %w", assignment.RefOf(object), err)
		}
		d.Demand.Units = append(d.Demand.Units, unit)
		if len(d.Demand.Units) > maxBundleUnits {
			return fmt.Errorf("over %d workloads would be divided; name fewer in divide, or split the bundle", maxBundleUnits)
		}
	}
	return nil
}

// rules returns, for each object, the rule that divides it, or nil.
func (d *Division) rules() ([]*v1alpha1.DivideRule, error) {
	rules := make([]*v1alpha1.DivideRule, len(d.objects))
	if len(d.bundle.spec.Divide) == 0 {
		for i, object := range d.objects {
			if ref := assignment.RefOf(object); ref.Group == appsv1.GroupName && ref.Kind == "Deployment" && len(catalog.PVCsOf(object).Names) == 0 {
				rules[i] = &v1alpha1.DivideRule{}
			}
		}
		if cmp.Or(rules...) == nil {
			return nil, errors.New("there is nothing to divide, since the bundle has no Deployment without a volume claim; name the workloads in divide, or remove placement.replicaMode")
		}
	}
	for r := range d.bundle.spec.Divide {
		rule := &d.bundle.spec.Divide[r]
		target, err := assignment.NewTarget(&rule.Target)
		if err != nil {
			return nil, fmt.Errorf("divide[%d].target: %w", r, err)
		}
		if !slices.ContainsFunc(d.objects, target.Picks) {
			return nil, fmt.Errorf("divide[%d].target picks no object: the bundle has no %s", r, assignment.DescribeTarget(rule.Target))
		}
		for i, object := range d.objects {
			if rules[i] == nil && target.Picks(object) {
				rules[i] = rule
			}
		}
	}
	return rules, nil
}

func (d *Division) unitOf(object *unstructured.Unstructured, rule v1alpha1.DivideRule) (unit assignment.Unit, err error) {
	workload, own, err := d.pathsOf(object, rule)
	if err != nil {
		return unit, err
	}
	unit = assignment.Unit{Name: d.unitName(object), Divisible: true, Divided: workload, OwnPath: own}
	workload.Unit = unit.Name
	if unit.Replicas, err = countAt(object, workload.ReplicasPath, 1); err != nil {
		return unit, err
	}
	if template := podspec.TemplateAt(object, workload.TemplatePath); template != nil {
		unit.Pod = podOf(&template.Spec)
	} else if rule.TemplatePath != "" {
		return unit, fmt.Errorf("it has no pod template at %s; correct templatePath", rule.TemplatePath)
	} else if d.byCapacity() {
		return unit, errors.New("DivideByCapacity needs its pod template; give divide a templatePath, or use the replicaMode Divide")
	}
	if err := d.addAutoscaler(&unit, object); err != nil {
		return unit, err
	}
	if workload.Autoscaler == nil && d.ignores(object, assignment.PathOf(workload.ReplicasPath)) {
		return unit, fmt.Errorf("ignore leaves its %s to others; remove that rule, or name only the other workloads in divide", workload.ReplicasPath)
	}
	return unit, nil
}

func (d *Division) byCapacity() bool {
	return d.bundle.spec.Placement.ReplicaMode == v1alpha1.ReplicaModeDivideByCapacity
}

// unitName has the namespace only if another namespace has an object of the same kind and name.
func (d *Division) unitName(object *unstructured.Unstructured) string {
	ref := assignment.RefOf(object)
	if slices.ContainsFunc(d.objects, func(other *unstructured.Unstructured) bool {
		return other != object && other.GetName() == ref.Name && other.GetKind() == ref.Kind
	}) {
		return ref.Kind + "/" + ref.Namespace + "/" + ref.Name
	}
	return ref.UnitName()
}

// addAutoscaler makes a unit's replicas the bounds of its autoscaler, if the bundle has one for it.
func (d *Division) addAutoscaler(unit *assignment.Unit, target *unstructured.Unstructured) error {
	workload, stated := unit.Divided, unit.Replicas
	for _, object := range d.objects {
		scaler, isScaler := catalog.AutoscalerOf(object)
		ref := assignment.RefOf(object)
		if !isScaler || !scaler.Scales(target) {
			continue
		}
		least, errLeast := countAt(object, scaler.MinPath, scaler.Min)
		most, errMost := countAt(object, scaler.MaxPath, scaler.Max)
		switch err := cmp.Or(errLeast, errMost); {
		case err != nil:
			return fmt.Errorf("%s: %w", ref, err)
		case most < max(least, 1):
			return fmt.Errorf("%s: %s is missing, or below %s", ref, scaler.MaxPath, scaler.MinPath)
		case workload.Autoscaler != nil:
			return fmt.Errorf("both %s and %s scale it; remove one", assignment.Ref(workload.Autoscaler.Object), ref)
		case d.byCapacity():
			return fmt.Errorf("DivideByCapacity cannot divide the bounds of %s; use the replicaMode Divide", ref)
		}
		workload.Autoscaler = &v1alpha1.DividedAutoscaler{Object: v1alpha1.PayloadObject(ref), MaxPath: scaler.MaxPath}
		if least > 0 {
			workload.Autoscaler.MinPath = scaler.MinPath
		}
		if stated > 0 || scaler.Wakes {
			unit.Replicas, unit.MaxReplicas = max(least, 1), most
		}
	}
	return nil
}

// countAt returns the number at a path, or a default if the object has nothing there. Its error does not quote the object.
func countAt(object *unstructured.Unstructured, path string, absent int32) (int32, error) {
	parsed := assignment.PathOf(path)
	if parsed.Find(object) == nil {
		return absent, nil
	}
	count, valid := parsed.Count(object)
	if !valid || parsed.Find(object) != int64(count) {
		return 0, fmt.Errorf("%s is not an integer from 0 to %d", path, assignment.MaxCount)
	}
	return count, nil
}

func (d *Division) ignores(object *unstructured.Unstructured, path assignment.Path) bool {
	return slices.ContainsFunc(d.bundle.spec.Ignore, func(rule v1alpha1.IgnoreRule) bool {
		target, err := assignment.NewTarget(rule.Target)
		return err == nil && target.Picks(object) && slices.ContainsFunc(rule.Paths, func(text string) bool { return assignment.PathOf(text).Covers(path) })
	})
}
