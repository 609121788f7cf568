package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/names"
)

// errOutdated means that the resource changed or went while a pass was deciding on it.
var errOutdated = errors.New("the resource has changed")

func (p *pass) hasFinalizer() bool {
	return slices.Contains(p.object.GetFinalizers(), names.Finalizer)
}

func (p *pass) setFinalizer(ctx context.Context, present bool, also ...operation) error {
	if p.hasFinalizer() == present {
		return nil
	}
	finalizers := p.object.GetFinalizers()
	if finalizers = slices.DeleteFunc(finalizers, func(f string) bool { return f == names.Finalizer }); present {
		finalizers = append(finalizers, names.Finalizer)
	}
	if err := p.patch(ctx, append(also, field("/metadata/finalizers", finalizers))...); err != nil {
		return fmt.Errorf("set the finalizer: %w", err)
	}
	return nil
}

// operation is one step of a JSON patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// field sets a field to what an API object has held.
func field[T any](path string, value T) operation {
	encoded, _ := json.Marshal(value)
	return operation{Op: "add", Path: path, Value: encoded}
}

// patch replaces the status, or else other fields of the resource, if nothing has changed since it was read.
func (p *pass) patch(ctx context.Context, fields ...operation) error {
	encoded, err := json.Marshal(append(fields, field("/metadata/resourceVersion", p.object.GetResourceVersion())))
	if err != nil {
		return err
	}
	patch := client.RawPatch(types.JSONPatchType, encoded)
	written := untyped(p.kind)
	written.SetNamespace(p.id.Namespace)
	written.SetName(p.id.Name)
	if fields[0].Path == "/status" {
		err = p.live.Status().Patch(ctx, written, patch)
	} else {
		err = p.live.Patch(ctx, written, patch)
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errOutdated
	}
	if err != nil {
		return err
	}
	written.SetManagedFields(nil)
	p.object = written
	p.memo.written.Store(written)
	return nil
}
