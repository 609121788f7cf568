package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// maxListed bounds a lookup without a name.
const maxListed = 500

// lookup answers the lookups of a bundle's chart, with the rights that the bundle's objects are applied with.
func (c *call) lookup(ctx context.Context) error {
	tenant := c.Resource.Namespace
	if (c.Resource.Kind != assignment.KindBundle || tenant == "") && (c.Resource.Kind != assignment.KindClusterBundle || tenant != "") {
		return errors.New("only a bundle looks objects up")
	}
	var admitted error
	if tenant != "" {
		admitted = c.Tenants.Admit(ctx, tenant, false)
	}
	if admitted != nil && !apierrors.IsNotFound(admitted) {
		return admitted
	}
	found, size := make([]json.RawMessage, len(c.Lookups)), 0
	// A namespace that does not exist yet has nothing to find.
	for i := 0; i < len(found) && admitted == nil; i++ {
		var err error
		found[i], err = c.find(ctx, c.Lookups[i])
		if size += len(found[i]); size > assignment.MaxAnswerBytes {
			err = fmt.Errorf("the answers are over the limit of %d MiB", assignment.MaxAnswerBytes>>20)
		}
		if err != nil {
			return fmt.Errorf("look up %s %s: %w", c.Lookups[i].Kind, c.Lookups[i].Name, err)
		}
	}
	_, err := c.caller.Writer(tunnel.Stdout).Write(text.JSON(found))
	return err
}

// find returns nothing for what lies outside a Bundle's namespace. Any other refusal is an error, since a chart that took it for
// an absence would make up a new password.
func (c *call) find(ctx context.Context, lookup assignment.Lookup) (json.RawMessage, error) {
	kind, tenant := schema.FromAPIVersionAndKind(lookup.APIVersion, lookup.Kind), c.Resource.Namespace
	mapping, err := c.Tenants.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	namespace := ""
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = cmp.Or(lookup.Namespace, tenant)
	}
	if tenant != "" && namespace != tenant {
		return nil, nil
	}
	objects := c.Tenants.ClientFor(tenant).Objects(mapping.Resource, namespace)
	if lookup.Name != "" {
		object, err := objects.Get(ctx, lookup.Name, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		object.SetManagedFields(nil)
		return object.MarshalJSON()
	}
	list, err := objects.List(ctx, metav1.ListOptions{Limit: maxListed})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if list.GetContinue() != "" {
		return nil, fmt.Errorf("there are over %d, which is the limit; look one up by its name", maxListed)
	}
	for i := range list.Items {
		list.Items[i].SetManagedFields(nil)
	}
	return list.MarshalJSON()
}
