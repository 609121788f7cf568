package dispatch

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
)

func TestOneReadOfACRDServesTheDeletionsThatWereSeenBeforeItAndNoOther(t *testing.T) {
	d := newDeletions()
	deleted := func(kind, name, uid string) (v1alpha1.ResourceID, *unstructured.Unstructured) {
		resource := &unstructured.Unstructured{}
		resource.SetUID(types.UID(uid))
		resource.SetDeletionTimestamp(new(metav1.Now()))
		return v1alpha1.ResourceID{Kind: kind, Name: name}, resource
	}
	expect := func(what, kind, name, uid string, wantRead bool, answer func() (bool, error)) {
		t.Helper()
		read := false
		id, resource := deleted(kind, name, uid)
		_, _ = d.check(id, resource, func() (bool, error) {
			read = true
			return answer()
		})
		if read != wantRead {
			t.Errorf("%s: want a read %t, got %t", what, wantRead, read)
		}
	}
	stays := func() (bool, error) { return false, nil }

	d.note(deleted("App", "before", "1"))
	d.note(deleted("Bundle", "before", "2"))
	expect("the first", "App", "first", "3", true, func() (bool, error) {
		d.note(deleted("App", "during", "4"))
		return false, nil
	})
	expect("the first again", "App", "first", "3", false, stays)
	expect("one seen before the read", "App", "before", "1", false, stays)
	expect("one seen during the read", "App", "during", "4", true, stays)
	expect("another kind", "Bundle", "before", "2", true, stays)
	expect("a new resource of the same name", "App", "first", "5", true, func() (bool, error) { return false, errors.New("no answer") })
	expect("after a read that failed", "App", "first", "5", true, func() (bool, error) { return true, nil })
	expect("after a read that found the CRD going", "App", "first", "5", true, stays)
}
