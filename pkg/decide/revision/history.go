package revision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

// Kept is how many of the newest revisions a history keeps, besides those still in use.
const Kept = 10

// annotationDemand is outside a ControllerRevision's data, which cannot change, since scaling changes the demand.
const annotationDemand = "nave.dev/demand"

// stored is a ControllerRevision's data.
type stored struct {
	Name    string           `json:"name"`
	Payload v1alpha1.Payload `json:"payload"`
}

// History is a resource's stored revisions, as ControllerRevisions beside it. They have no owner reference, since a
// restored resource has a new UID. A History is not safe for concurrent use.
type History struct {
	id     v1alpha1.ResourceID
	reader client.Reader
	// revisions has the newest first.
	revisions []*Revision
	// doubtful says that a write has failed, which may have been carried out all the same.
	doubtful bool
}

// List returns a resource's revisions, the newest first.
func List(ctx context.Context, reader client.Reader, id v1alpha1.ResourceID) ([]*Revision, error) {
	history, err := Load(ctx, reader, reader, id)
	if err != nil {
		return nil, err
	}
	return history.revisions, nil
}

// Load finds a resource's revisions with lister, which may be a cache. Their parts are read with reader, when needed.
func Load(ctx context.Context, lister, reader client.Reader, id v1alpha1.ResourceID) (*History, error) {
	shelf := shelfOf(id)
	var list appsv1.ControllerRevisionList
	if err := lister.List(ctx, &list, client.InNamespace(shelf.Namespace), client.MatchingLabels{shelf.Label: shelf.OwnerID}); err != nil {
		return nil, fmt.Errorf("list the revisions of %s: %w", id, err)
	}
	history := &History{id: id, reader: reader}
	for _, item := range list.Items {
		var data stored
		if json.Unmarshal(item.Data.Raw, &data) != nil || item.Name != history.objectName(data.Name) {
			continue
		}
		revision := &Revision{
			Name: data.Name, Number: item.Revision, Created: item.CreationTimestamp.Time,
			shelf: shelf, reader: reader, payload: data.Payload,
		}
		if json.Unmarshal([]byte(item.Annotations[annotationDemand]), &revision.Demand) == nil {
			history.revisions = append(history.revisions, revision)
		}
	}
	slices.SortFunc(history.revisions, func(a, b *Revision) int { return cmp.Compare(b.Number, a.Number) })
	return history, nil
}

// Confirm reads the revisions anew if a write has left it open which there are.
func (h *History) Confirm(ctx context.Context) error {
	if !h.doubtful {
		return nil
	}
	confirmed, err := Load(ctx, h.reader, h.reader, h.id)
	if err == nil {
		*h = *confirmed
	}
	return err
}

func (h *History) objectName(revision string) string {
	return names.Fit(strings.ToLower(h.id.Kind)+"."+h.id.Name, "-"+revision)
}

func (h *History) object(revision string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace(h.id), Name: h.objectName(revision)}}
}

// Get returns nil for a revision that is not kept.
func (h *History) Get(name string) *Revision {
	for _, revision := range h.revisions {
		if revision.Name == name {
			return revision
		}
	}
	return nil
}

// Latest returns the last revision that was valid, or nil.
func (h *History) Latest() *Revision {
	if len(h.revisions) == 0 {
		return nil
	}
	return h.revisions[0]
}

// Parts names the parts of all kept revisions.
func (h *History) Parts() []string {
	var parts []string
	for _, revision := range h.revisions {
		parts = append(parts, revision.payload.Parts...)
	}
	return parts
}

// Forget drops a revision whose ControllerRevision somebody has deleted.
func (h *History) Forget(objectName string) {
	h.revisions = slices.DeleteFunc(h.revisions, func(r *Revision) bool { return h.objectName(r.Name) == objectName })
}

// Record makes a revision that Gather gave the latest. It writes nothing if that is so already.
func (h *History) Record(ctx context.Context, writer client.Writer, revision *Revision) error {
	latest, known := h.Latest(), h.Get(revision.Name)
	if revision == latest {
		return nil
	}
	number := int64(1)
	if latest != nil {
		number = latest.Number
		if known != latest {
			number++
		}
	}
	// The content is in hand, so this is the moment to put back parts that were lost.
	if known == nil || (len(known.payload.Parts) > 0 && !known.whole(ctx)) {
		if err := h.putParts(ctx, writer, revision); err != nil {
			return err
		}
	}
	if known == nil || known != latest || !equality.Semantic.DeepEqual(known.Demand, revision.Demand) {
		if err := h.write(ctx, writer, revision, number, known != nil); err != nil {
			h.doubtful = true
			return fmt.Errorf("store revision %s: %w", revision.Name, err)
		}
	}
	revision.Number, revision.reader = number, h.reader
	h.Forget(h.objectName(revision.Name))
	h.revisions = slices.Insert(h.revisions, 0, revision)
	return nil
}

// whole reports whether a stored revision's parts are all there.
func (r *Revision) whole(ctx context.Context) bool {
	_, err := r.shelf.Fetch(ctx, r.reader, r.payload)
	return err == nil
}

// Shed frees the large content of all revisions.
func (h *History) Shed() {
	for _, revision := range h.revisions {
		revision.Shed()
	}
}

func (h *History) putParts(ctx context.Context, writer client.Writer, revision *Revision) error {
	if len(revision.payload.Parts) == 0 {
		return nil
	}
	if err := revision.load(ctx); err != nil {
		return err
	}
	sealed, err := revision.seal()
	if err != nil {
		return err
	}
	return revision.shelf.Put(ctx, writer, sealed.Parts)
}

func (h *History) write(ctx context.Context, writer client.Writer, revision *Revision, number int64, exists bool) error {
	demand, err := json.Marshal(revision.Demand)
	if err != nil {
		return err
	}
	data, err := json.Marshal(stored{Name: revision.Name, Payload: revision.payload})
	if err != nil {
		return err
	}
	object := h.object(revision.Name)
	object.Labels = map[string]string{assignment.LabelRevisionOf: revision.shelf.OwnerID}
	object.Annotations = map[string]string{v1alpha1.AnnotationOwner: h.id.String(), annotationDemand: string(demand)}
	object.Revision, object.Data = number, runtime.RawExtension{Raw: data}
	if !exists {
		if err := writer.Create(ctx, object.DeepCopy()); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	patch, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Revision int64             `json:"revision"`
	}{object.ObjectMeta, number})
	if err != nil {
		return err
	}
	return writer.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

// Prune deletes the revisions that are neither among the newest nor in use.
func (h *History) Prune(ctx context.Context, writer client.Writer, newest int, inUse map[string]bool) error {
	for i, revision := range slices.Clone(h.revisions) {
		if i == 0 && newest > 0 || inUse[revision.Name] {
			continue
		}
		revision.unload()
		if i < newest {
			continue
		}
		object := h.object(revision.Name)
		if err := writer.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			h.doubtful = true
			return fmt.Errorf("delete revision %s: %w", revision.Name, err)
		}
		h.Forget(object.Name)
	}
	return nil
}
