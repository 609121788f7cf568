package membership_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/rig"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func fetch(t *testing.T, c client.Reader, object client.Object) error {
	return c.Get(t.Context(), client.ObjectKeyFromObject(object), object)
}

func get[T client.Object](t *testing.T, c client.Reader, object T) T {
	t.Helper()
	rig.Must(t, fetch(t, c, object))
	return object
}

func gone(t *testing.T, c client.Reader, object client.Object) error {
	err := fetch(t, c, object)
	return rig.Expect(apierrors.IsNotFound(err), "want %T %s to be gone, got %v", object, object.GetName(), err)
}

func merge(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}
