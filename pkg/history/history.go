// Package history stores a resource's revisions on the hub, as ControllerRevisions beside it. They have no owner reference,
// since a resource that is restored from a backup has a new UID.
package history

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
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Kept is how many of the newest revisions are kept, besides those still in use.
const Kept = 10

// Namespace returns where a resource's revisions are kept.
func Namespace(id v1alpha1.ResourceID) string {
	return cmp.Or(id.Namespace, names.SystemNamespace)
}

// ObjectName returns the name of a revision's ControllerRevision.
func ObjectName(id v1alpha1.ResourceID, revision string) string {
	return names.Fit(strings.ToLower(id.Kind)+"."+id.Name, "-"+revision)
}

func objectOf(id v1alpha1.ResourceID, revision string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace(id), Name: ObjectName(id, revision)}}
}

// List returns a resource's revisions, without their content. A cache can be told of an index that narrows the search.
func List(ctx context.Context, hub client.Reader, id v1alpha1.ResourceID, index ...client.ListOption) (history revision.History, err error) {
	var list appsv1.ControllerRevisionList
	options := append([]client.ListOption{client.InNamespace(Namespace(id)), client.MatchingLabels{assignment.LabelRevisionOf: names.OwnerID(id)}}, index...)
	if err := hub.List(ctx, &list, options...); err != nil {
		return nil, fmt.Errorf("list the revisions of %s: %w", id, err)
	}
	for _, item := range list.Items {
		var data assignment.RevisionData
		if json.Unmarshal(item.Data.Raw, &data) != nil || item.Name != ObjectName(id, data.Name) {
			continue
		}
		stored := &revision.Revision{Name: data.Name, Number: item.Revision, Created: item.CreationTimestamp.Time, Payload: data.Payload}
		_ = json.Unmarshal([]byte(item.Annotations[assignment.AnnotationOrigin]), &stored.Origin) // Most revisions have none.
		if json.Unmarshal([]byte(item.Annotations[assignment.AnnotationDemand]), &stored.Demand) == nil {
			history = append(history, stored)
		}
	}
	slices.SortFunc(history, func(a, b *revision.Revision) int { return cmp.Compare(b.Number, a.Number) })
	return history, nil
}

// Add stores a revision as the latest, and returns the new history. It writes nothing that is stored already. After an
// error, only List can tell what the history is.
func Add(ctx context.Context, hub client.Client, id v1alpha1.ResourceID, history revision.History, added *revision.Revision) (revision.History, error) {
	latest, known := history.Latest(), history.Get(added.Name)
	if added == latest {
		return history, nil
	}
	number := int64(1)
	if latest != nil {
		number = latest.Number
		if known != latest {
			number++
		}
	}
	if err := putParts(ctx, hub, id, added, known != nil); err != nil {
		return history, err
	}
	if known == nil || known != latest || !equality.Semantic.DeepEqual(known.Demand, added.Demand) || addressOf(known) != addressOf(added) {
		if err := write(ctx, hub, id, added, number, known != nil); err != nil {
			return history, fmt.Errorf("store revision %s: %w", added.Name, err)
		}
	}
	added.Number = number
	others := slices.DeleteFunc(slices.Clone(history), func(r *revision.Revision) bool { return r == known })
	return append(revision.History{added}, others...), nil
}

func addressOf(r *revision.Revision) string {
	return ptr.Deref(r.Origin, assignment.Origin{}).Address
}

// putParts also puts back the lost parts of a revision that was stored before, since its content is in hand now.
func putParts(ctx context.Context, hub client.Client, id v1alpha1.ResourceID, added *revision.Revision, storedBefore bool) error {
	if len(added.Payload.Parts) == 0 {
		return nil
	}
	if storedBefore || added.Content == nil {
		_, err := partsOf(id).Fetch(ctx, hub, added.Payload)
		if err == nil {
			return nil
		}
		if added.Content == nil {
			// Its content was shed, and has to be gathered from its sources again.
			added.Number = 0
			return fmt.Errorf("store revision %s again: %w", added.Name, err)
		}
	}
	encoded, err := revision.Encode(id, *added.Content)
	if err != nil {
		return err
	}
	return partsOf(id).Put(ctx, hub, encoded.Parts)
}

func write(ctx context.Context, hub client.Writer, id v1alpha1.ResourceID, added *revision.Revision, number int64, exists bool) error {
	demand := text.JSON(added.Demand)
	data := text.JSON(assignment.RevisionData{Name: added.Name, Payload: added.Payload})
	object := objectOf(id, added.Name)
	object.Labels = map[string]string{assignment.LabelRevisionOf: names.OwnerID(id)}
	object.Annotations = map[string]string{v1alpha1.AnnotationOwner: id.String(), assignment.AnnotationDemand: string(demand)}
	if added.Origin != nil {
		object.Annotations[assignment.AnnotationOrigin] = string(text.JSON(added.Origin))
	}
	object.Revision, object.Data = number, runtime.RawExtension{Raw: data}
	if !exists {
		if err := hub.Create(ctx, object.DeepCopy()); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	metadata := text.JSON(object.ObjectMeta)
	return hub.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":%s,"revision":%d}`, metadata, number)))
}

// Prune deletes the revisions that are neither among so many of the newest nor in use, and returns the others. It frees the
// memory of those that are kept only for an undo. After an error, only List can tell what the history is.
func Prune(ctx context.Context, hub client.Writer, id v1alpha1.ResourceID, history revision.History, newest int, inUse map[string]bool) (kept revision.History, err error) {
	for i, stored := range history {
		switch {
		case inUse[stored.Name] || (i == 0 && newest > 0):
		case i < newest:
			stored.Unload()
		default:
			if err := hub.Delete(ctx, objectOf(id, stored.Name)); client.IgnoreNotFound(err) != nil {
				return history, fmt.Errorf("delete revision %s: %w", stored.Name, err)
			}
			continue
		}
		kept = append(kept, stored)
	}
	return kept, nil
}
