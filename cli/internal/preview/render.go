package preview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
)

// RenderRequest describes a cluster that need not exist. It adds to the SpokeCluster of that name, if the input has one.
type RenderRequest struct {
	Cluster           string
	Labels            map[string]string
	Vars              map[string]json.RawMessage
	KubernetesVersion string
	APIs              []string
	// Namespace is for the objects of the input that name none.
	Namespace string
}

// Render returns what the cluster would get if it ran all the replicas of the input's resources. The other objects of the input
// stand for the hub's.
func Render(ctx context.Context, input []manifest.Object, request RenderRequest) (objects []*unstructured.Unstructured, notes []string, err error) {
	hub := hubOf(input, request.Namespace)
	cluster, err := request.cluster(input)
	if err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(input, func(object manifest.Object) bool { return isResource(object.Unstructured) }) {
		return nil, nil, errors.New("the input has no App, Bundle, ClusterBundle, WorkerPool or Monitor")
	}
	for _, object := range input {
		if !isResource(object.Unstructured) {
			continue
		}
		loader := &gather.Loader{Hub: hub, Clusters: []*placement.Cluster{cluster}, Now: time.Now(), Fetch: gather.FetchNow, Allowed: source.Allowed{All: true}}
		own, remarks, err := renderResource(ctx, hub, loader, object.Unstructured, cluster)
		if err != nil {
			return nil, notes, object.Errorf("%w", err)
		}
		for _, remark := range remarks {
			notes = append(notes, object.Describe()+": "+remark)
		}
		objects = append(objects, own...)
	}
	for _, object := range objects {
		showUnknown(object)
	}
	return objects, notes, nil
}

func (r RenderRequest) cluster(input []manifest.Object) (*placement.Cluster, error) {
	spoke := &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: r.Cluster}}
	for _, object := range input {
		if isSpoke(object.Unstructured) && object.GetName() == r.Cluster {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, spoke); err != nil {
				return nil, object.Errorf("%w", err)
			}
		}
	}
	// The user has chosen the cluster, and there is no Namespace whose labels its selector could match.
	spoke.Spec.NamespaceSelector = nil
	for key, value := range r.Labels {
		metav1.SetMetaDataLabel(&spoke.ObjectMeta, key, value)
	}
	if spoke.Spec.Vars == nil {
		spoke.Spec.Vars = map[string]apiextensionsv1.JSON{}
	}
	for key, value := range r.Vars {
		spoke.Spec.Vars[key] = apiextensionsv1.JSON{Raw: value}
	}
	version, apis := source.DefaultCapabilities()
	if len(spoke.Status.APIs) > 0 {
		apis = spoke.Status.APIs
	}
	spoke.Status.KubernetesVersion, spoke.Status.APIs = cmp.Or(r.KubernetesVersion, spoke.Status.KubernetesVersion, version), slices.Concat(apis, r.APIs)
	return placement.NewCluster(spoke), nil
}

func renderResource(ctx context.Context, hub *overlay, loader *gather.Loader, object *unstructured.Unstructured, cluster *placement.Cluster) (_ []*unstructured.Unstructured, remarks []string, _ error) {
	kind, _ := kinds.Named(object.GetKind()) // It is a resource.
	resource := kind.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, resource.Object(), true); err != nil {
		return nil, nil, err
	}
	if app, isApp := resource.Object().(*v1alpha1.App); isApp {
		hub.markGenerated(app)
	}
	draft, err := loader.Draft(ctx, resource, nil, nil)
	switch {
	case err != nil:
		return nil, nil, err
	case draft.Source != nil && draft.Source.Failure != nil:
		return nil, nil, errors.New(draft.Source.Failure.Message)
	case draft.Revision == nil:
		return nil, nil, draft.Problem
	}
	need := revision.Need{Revision: draft.Revision, Variant: draft.Revision.VariantFor(cluster), Cluster: cluster, Payload: true}
	if err := loader.Supply(ctx, resource, []revision.Need{need}); err != nil {
		return nil, nil, err
	}
	rendered := draft.Revision.Rendered[need.Variant]
	if rendered.Problem != nil {
		return nil, nil, rendered.Problem
	}
	content, err := rendered.Payload.Open()
	if err != nil {
		return nil, nil, err
	}
	counts := wholeCounts(resource.ID(), draft.Revision.Demand, content)
	for i, object := range content.Objects {
		content.Objects[i] = counts.On(object)
	}
	if faults := inspectAll(content.Objects).Faults; len(faults) > 0 {
		return nil, nil, errors.New(strings.Join(faults, "; "))
	}
	match, err := placement.NewMatcher(resource.Policy().Placement.Match)
	if !match.Matches(cluster) {
		remarks = append(remarks, "its placement does not choose such a cluster; these are the objects that it would get if it did")
	}
	if loader.Guessed {
		remarks = append(remarks, "its chart's lookups have found nothing here, and values that the hub would make up are "+source.Unknown)
	}
	if chart := rendered.Chart; chart != nil && len(chart.MadeUp) > 0 {
		remarks = append(remarks, "its chart makes values up without a lookup in "+text.List(chart.MadeUp, 5)+", so those would replace what a cluster has")
	}
	return content.Objects, remarks, err
}

// wholeCounts returns the numbers that a payload leaves to the share, for a cluster that has all of it.
func wholeCounts(id v1alpha1.ResourceID, demand assignment.Demand, content assignment.Content) assignment.Counts {
	counts := demand.Counts()
	var app assignment.App
	if id.Kind != assignment.KindApp || assignment.Decode(content.Spec, &app) != nil {
		return counts
	}
	for _, component := range app.Components {
		unit := demand.Unit(component.Name)
		least := ptr.Deref(component.Replicas, unit.Replicas)
		count := func(field string, value int32) assignment.Count {
			return assignment.Count{Path: assignment.Path{"spec", field}, Value: value}
		}
		for _, ref := range component.Objects {
			ref.Namespace = id.Namespace
			if ref.Group == "apps" {
				counts[ref] = []assignment.Count{count("replicas", least)}
			} else if ref.Kind == "HorizontalPodAutoscaler" {
				counts[ref] = []assignment.Count{count("minReplicas", least), count("maxReplicas", ptr.Deref(component.MaxReplicas, unit.MaxReplicas))}
			}
		}
	}
	return counts
}

// showUnknown leaves the mark of an unknown value readable in a Secret. It is then no base64, so no cluster takes it for a password.
func showUnknown(object *unstructured.Unstructured) {
	data, _ := object.Object["data"].(map[string]any)
	for key, value := range data {
		encoded, _ := value.(string)
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil && object.GetKind() == "Secret" && bytes.Contains(plain, []byte(source.Unknown)) {
			data[key] = source.Unknown
		}
	}
}
