package preview

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/dryrun"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/tenantview"
	"nave.dev/nave/pkg/tunnel"
)

// ErrNoView begins the error of a caller who may not read the fleet, and whom the gateway cannot show a namespace's part of it.
var ErrNoView = errors.New("you may not read the whole fleet")

// Namespaces returns the namespaces that a file's plan concerns, with "" among them if the file changes an object that is in none.
func Namespaces(file []dryrun.Applied) (all []string) {
	for _, applied := range file {
		if namespace := applied.After.GetNamespace(); namespace != "" || isResource(applied.After) || applied.Changes() {
			all = append(all, namespace)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// loadViews fills the fleet with what the gateway shows some namespaces.
func (f *Fleet) loadViews(ctx context.Context, hub *hubclient.Hub, namespaces []string) error {
	if slices.Contains(namespaces, "") {
		return fmt.Errorf("%w, which this needs for anything that is in no namespace; ask the hub's administrator to run the command", ErrNoView)
	}
	tenant := &tenantHub{Client: hub, hub: hub, owners: map[client.ObjectKey]v1alpha1.ResourceID{}, editors: map[string]remote.Gateway{}}
	f.hub, f.views = newOverlay(tenant), map[string]tenantview.View{}
	for _, namespace := range namespaces {
		gateway, err := remote.ConnectAsTenant(ctx, hub, namespace)
		if err == nil {
			f.views[namespace], err = gateway.View(ctx, tunnel.Fleet)
		}
		if err != nil {
			return fmt.Errorf("%w, so nave asks the hub's gateway for what the namespace %s may see of it: %w", ErrNoView, namespace, err)
		}
		view := f.views[namespace]
		for i := range view.Assignments {
			f.addAssignment(&view.Assignments[i])
			tenant.noteSecrets(&view.Assignments[i])
		}
		tenant.viewer, f.allowed = gateway, source.Allowed{Prefixes: gateway.AllowedURLs}
		f.mostlySilent, f.watchedSince = view.MostlySilent, view.WatchedSince
	}
	f.setSpokes(tenantview.Spokes(f.views)...)
	return nil
}

// tenantHub is the hub for a caller who may read only some namespaces. It takes the two other things that a plan reads from the
// gateway: the Secrets in mailboxes, and the roles that say which kinds may be selected.
type tenantHub struct {
	client.Client

	hub    *hubclient.Hub
	viewer remote.Gateway
	// owners says whose each Secret in a mailbox is.
	owners map[client.ObjectKey]v1alpha1.ResourceID
	// editors is by namespace. It is filled on demand, since an explanation needs no Secret, and a viewer gets none.
	editors map[string]remote.Gateway
}

func (t *tenantHub) noteSecrets(stored *v1alpha1.Assignment) {
	secrets := []string{assignment.ChartInputsName(stored.Spec.Resource)}
	if stored.Spec.Payload != nil {
		secrets = append(secrets, stored.Spec.Payload.Parts...)
	}
	for _, name := range secrets {
		t.owners[client.ObjectKey{Namespace: stored.Namespace, Name: name}] = stored.Spec.Resource
	}
}

// Get implements client.Reader.
func (t *tenantHub) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	secret, isSecret := object.(*corev1.Secret)
	cluster, inMailbox := names.ClusterOf(key.Namespace)
	if !isSecret || !inMailbox {
		return t.Client.Get(ctx, key, object, options...)
	}
	data, err := t.stored(ctx, cluster, key)
	if err == nil && data == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	secret.Namespace, secret.Name, secret.Data = key.Namespace, key.Name, data
	return err
}

func (t *tenantHub) stored(ctx context.Context, cluster string, key client.ObjectKey) (map[string][]byte, error) {
	id, known := t.owners[key]
	if !known {
		return nil, nil
	}
	if !t.editors[id.Namespace].Fresh() {
		gateway, err := remote.ConnectToExec(ctx, t.hub, id.Namespace)
		if err != nil {
			return nil, err
		}
		t.editors[id.Namespace] = gateway
	}
	return t.editors[id.Namespace].Stored(ctx, id, cluster, key.Name)
}

// List implements client.Reader.
func (t *tenantHub) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	roles, isRoles := list.(*rbacv1.ClusterRoleList)
	if !isRoles {
		return t.Client.List(ctx, list, options...)
	}
	rules, err := t.viewer.Selectable(ctx)
	roles.Items = []rbacv1.ClusterRole{{Rules: rules}}
	return err
}
