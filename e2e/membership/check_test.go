package membership_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func fetch(t *testing.T, c client.Reader, object client.Object) error {
	return c.Get(t.Context(), client.ObjectKeyFromObject(object), object)
}

func get[T client.Object](t *testing.T, c client.Reader, object T) T {
	t.Helper()
	must(t, fetch(t, c, object))
	return object
}

func gone(t *testing.T, c client.Reader, object client.Object) error {
	err := fetch(t, c, object)
	return expect(apierrors.IsNotFound(err), "want %T %s to be gone, got %v", object, object.GetName(), err)
}

func merge(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expect(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(45 * time.Second)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
