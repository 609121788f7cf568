package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/dynamic"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/fields"
	"nave.dev/nave/spoke/internal/live"
)

const (
	// neverStored is a resource version that no object has. An apply that carries it creates a missing object and is
	// refused for an existing one, so that nobody's object is taken between a look and a write.
	neverStored = "1"
	// conflictRetries is how often an update is worked out again at once, when a controller has just written the object's status.
	conflictRetries = 3
)

var (
	dryRun = []string{metav1.DryRunAll}

	// beyondApply is how a server-side apply refuses what kubectl's own apply takes: a list that repeats or omits a key, and
	// a null in a custom resource. Of several unknown fields it names one at random, so another write has to name them all.
	beyondApply = regexp.MustCompile(`duplicate entries for key|associative list (with|without) keys|Invalid value: "null"|^failed to create typed patch object (?s:.*)field not declared`)
	// misfit is how it names a field that does not fit a schema.
	misfit = regexp.MustCompile(`(^|\s)\.\S+: `)
)

// sent is a write, or its dry run.
type sent struct {
	before, after *live.Object
	// whole says that it was no apply.
	whole bool
	// cleared names the fields of others that had to go.
	cleared []string
}

// send makes an object match its manifest. With a current object it writes to that very object only, and with none to no object that exists.
func (s *Session) send(ctx context.Context, object *Object, current *live.Object, dryRun []string) (sent, error) {
	request := s.request(object, dryRun)
	if current == nil {
		return request.create(ctx, s.marks(object).On(object.Object))
	}
	for retries := conflictRetries; ; retries-- {
		plan := s.change(ctx, object, current).Plan()
		result, err := request.update(ctx, plan, current)
		if refusesContent(err) {
			if plan, err = s.wayAround(ctx, object, current, plan, err); err == nil {
				result, err = request.update(ctx, plan, current)
			}
		}
		if !apierrors.IsConflict(err) || retries == 0 {
			return result, err
		}
		fresh, _ := s.fetch(ctx, object.Ref, object.resource)
		if fresh == nil || fresh.GetUID() != current.GetUID() || s.owns(fresh) != s.owns(current) || s.foreign(fresh) != s.foreign(current) || s.claim(fresh) != nil {
			return result, err
		}
		current = fresh
	}
}

// request has the ways to write one object.
type request struct {
	objects dynamic.ResourceInterface
	dryRun  []string
}

func (s *Session) request(object *Object, dryRun []string) request {
	return request{objects: s.Writer.Resource(object.resource).Namespace(object.Ref.Namespace), dryRun: dryRun}
}

func (r request) create(ctx context.Context, manifest *unstructured.Unstructured) (sent, error) {
	created, err := r.apply(ctx, manifest, "", neverStored)
	if !refusedFor(err, beyondApply) {
		return sent{after: created}, err
	}
	created, err = r.post(ctx, manifest)
	return sent{after: created, whole: true}, err
}

func (r request) update(ctx context.Context, plan fields.Plan, current *live.Object) (sent, error) {
	apply := func(current *live.Object) (*live.Object, error) {
		if plan.Pinned {
			return r.apply(ctx, plan.Apply, current.GetUID(), current.GetResourceVersion())
		}
		return r.apply(ctx, plan.Apply, current.GetUID(), "")
	}
	if plan.EndsHeadless() {
		immutable := field.Invalid(field.NewPath("spec", "clusterIP"), "", "field is immutable")
		return sent{}, apierrors.NewInvalid(plan.Apply.GroupVersionKind().GroupKind(), plan.Apply.GetName(), field.ErrorList{immutable})
	}
	var refusal error
	if !plan.NeedsWhole {
		var updated *live.Object
		if updated, refusal = apply(current); !refusedFor(refusal, beyondApply) && !hasStaleManager(refusal) {
			return sent{before: current, after: updated}, refusal
		}
	}
	whole := plan.Whole()
	if hasStaleManager(refusal) {
		moveManagers(whole)
	}
	updated, err := r.rewrite(ctx, whole, current)
	if err == nil && r.dryRun == nil {
		// The content is in place. This only lists its fields as an apply does, where it can, so that the next apply has nothing to add.
		if listed, err := apply(updated); err == nil {
			updated = listed
		}
	}
	return sent{before: current, after: updated, whole: true, cleared: plan.Cleared}, err
}

func refusedFor(err error, cause *regexp.Regexp) bool {
	status, answered := kube.StatusOf(err)
	return answered && cause.MatchString(status.Message)
}

// hasStaleManager reports whether an apply has failed over the stored object. The API server reads that in the API version
// of each manager, such as an operator that writes its status, and an older version may lack one of its fields.
func hasStaleManager(err error) bool {
	status, _ := kube.StatusOf(err)
	return status.Code == http.StatusInternalServerError && status.Reason == metav1.StatusReasonUnknown &&
		misfit.MatchString(status.Message) && !strings.HasPrefix(status.Message, "failed to create typed patch object")
}

// moveManagers enters all of an object's managers under its own API version.
func moveManagers(object *unstructured.Unstructured) {
	managers := object.GetManagedFields()
	for i := range managers {
		managers[i].APIVersion = object.GetAPIVersion()
	}
	object.SetManagedFields(managers)
}

func (r request) apply(ctx context.Context, manifest *unstructured.Unstructured, uid types.UID, version string) (*live.Object, error) {
	manifest = fields.Marks{}.On(manifest.Object)
	manifest.SetUID(uid)
	manifest.SetResourceVersion(version)
	body, err := manifest.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: names.FieldManager, Force: new(true), DryRun: r.dryRun}
	return wrap(r.objects.Patch(ctx, manifest.GetName(), types.ApplyPatchType, body, options))
}

func (r request) post(ctx context.Context, manifest *unstructured.Unstructured) (*live.Object, error) {
	return wrap(r.objects.Create(ctx, manifest, metav1.CreateOptions{FieldManager: names.FieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: r.dryRun}))
}

// rewrite replaces an object, unless that has changed since it was read. As a patch it needs no further right than an
// apply, and as a JSON patch it can hold a null.
func (r request) rewrite(ctx context.Context, whole *unstructured.Unstructured, current *live.Object) (*live.Object, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	pointer := strings.NewReplacer("~", "~0", "/", "~1")
	var operations []operation
	for name, content := range whole.Object {
		if !reflect.DeepEqual(content, current.Object[name]) {
			operations = append(operations, operation{"add", "/" + pointer.Replace(name), content})
		}
	}
	for name := range current.Object {
		if _, stays := whole.Object[name]; !stays {
			// Removing a field that somebody has just removed would be an error, and no conflict.
			operations = append(operations, operation{"add", "/" + pointer.Replace(name), nil}, operation{"remove", "/" + pointer.Replace(name), nil})
		}
	}
	body, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: names.FieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: r.dryRun}
	return wrap(r.objects.Patch(ctx, whole.GetName(), types.JSONPatchType, body, options))
}

func wrap(object *unstructured.Unstructured, err error) (*live.Object, error) {
	if err != nil {
		return nil, err
	}
	return live.Wrap(object), nil
}
