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
	// conflictRetries is how often an update is worked out again at once, when a controller has just written the object's status.
	conflictRetries = 3
)

var (
	dryRun = []string{metav1.DryRunAll}

	// beyondApply matches a server-side apply's refusal of what client-side apply accepts: a list that repeats or omits a key, and
	// a null in a custom resource. It also matches the refusal of unknown fields, of which an apply names one at random, while
	// another kind of write names them all.
	beyondApply = regexp.MustCompile(`duplicate entries for key|associative list (with|without) keys|Invalid value: "null"|^failed to create typed patch object (?s:.*)field not declared`)
	// misfit matches how the API server names a field that does not fit a schema.
	misfit = regexp.MustCompile(`(^|\s)\.\S+: `)
)

// sent is a write, or its dry run.
type sent struct {
	before, after *live.Object
	// whole says that the whole object was written, and not by server-side apply.
	whole bool
	// cleared names the fields of other managers that had to be removed.
	cleared []string
}

// send makes an object match its manifest. If current is set, it writes only to the object with that UID. If not, it only creates.
func (s *Syncer) send(ctx context.Context, object *Object, current *live.Object, dryRun []string) (sent, error) {
	request := s.request(object, dryRun)
	if current == nil {
		return request.create(ctx, s.marks(object, false).On(object.Object))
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
		if fresh == nil || fresh.GetUID() != current.GetUID() || s.owns(fresh) != s.owns(current) || s.foreign(fresh) != s.foreign(current) || s.checkOwner(fresh) != nil {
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

func (s *Syncer) request(object *Object, dryRun []string) request {
	return request{objects: s.Writer.Objects(object.resource, object.Ref.Namespace), dryRun: dryRun}
}

func (r request) create(ctx context.Context, manifest *unstructured.Unstructured) (sent, error) {
	created, err := r.apply(ctx, manifest, "", kube.NeverStored)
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
		updated, refusal = apply(current)
		if !refusedFor(refusal, beyondApply) && !hasStaleManager(refusal) {
			return sent{before: current, after: updated}, refusal
		}
	}
	whole := plan.Whole()
	if hasStaleManager(refusal) {
		moveManagers(whole)
	}
	updated, err := r.rewrite(ctx, whole, current)
	if err == nil && r.dryRun == nil {
		// The content is in place. This apply, if it is accepted, only updates managedFields, so that the next apply has nothing
		// to change.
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

// hasStaleManager reports whether an apply has failed because of the stored object. The API server converts the stored object to
// the API version of each of its field managers, such as an operator, and an older version may lack one of the object's fields.
func hasStaleManager(err error) bool {
	status, _ := kube.StatusOf(err)
	return status.Code == http.StatusInternalServerError && status.Reason == metav1.StatusReasonUnknown &&
		misfit.MatchString(status.Message) && !strings.HasPrefix(status.Message, "failed to create typed patch object")
}

// moveManagers sets the API version of all of an object's field managers to the object's own.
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

// rewrite replaces an object, unless the object has changed since it was read. It uses a JSON patch, which needs no more rights
// than an apply and can hold a null.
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
			// The field is added first. If somebody has just removed it, the remove alone would fail as invalid, and not as a
			// conflict.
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
