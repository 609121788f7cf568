// Package tenant confines a namespaced resource to the spoke's namespace of the same name.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/names"
)

// AnnotationImplied marks a namespace or a CRD that nave made because an object needed it. A ClusterBundle that declares
// it takes it over without a conflict.
const AnnotationImplied = "nave.dev/implied"

// grantPatience bounds the wait for the API server's authorizer to notice a new RoleBinding.
const grantPatience = 3 * time.Second

// ErrTerminating means that the namespace is being deleted. It will be created again once it is gone.
var ErrTerminating = errors.New("is being deleted")

// RefusedError means that the spoke's owner has not opened the namespace to nave.
type RefusedError string

func (e RefusedError) Error() string {
	return string(e)
}

// Tenants prepares namespaces, and makes the clients that act in them.
type Tenants struct {
	// Client reads Namespaces and the tenants' RoleBindings from a cache, and Reader from the API server.
	Client client.Client
	Reader client.Reader
	Config *rest.Config
	HTTP   *http.Client
	// caller is the user of the hub on whose behalf the requests are made, if any.
	caller access.Caller
}

// New returns the Tenants of a manager's cluster.
func New(mgr manager.Manager) Tenants {
	return Tenants{Client: mgr.GetClient(), Reader: mgr.GetAPIReader(), Config: mgr.GetConfig(), HTTP: mgr.GetHTTPClient()}
}

// Agent returns a client with the agent's own rights.
func (t Tenants) Agent() dynamic.Interface {
	return t.ClientFor("").plain
}

// ClientFor returns a client with the rights of a namespace's tenant. With no namespace, it has the agent's own rights.
func (t Tenants) ClientFor(namespace string) Client {
	// This fails only if the server's address does not parse, and the manager has parsed it already.
	plain, _ := dynamic.NewForConfigAndClient(t.quiet(), t.httpFor(namespace))
	return Client{plain: plain, baseline: baseline{t, namespace}}
}

// coreFor is ClientFor for the core API group, without the checks of the baseline.
func (t Tenants) coreFor(namespace string) *corev1client.CoreV1Client {
	core, _ := corev1client.NewForConfigAndClient(t.quiet(), t.httpFor(namespace))
	return core
}

// Events reads the events of a namespace, with the rights of a tenant or, for "", of the whole cluster.
func (t Tenants) Events(tenant, namespace string) corev1client.EventInterface {
	return t.coreFor(tenant).Events(namespace)
}

// quiet keeps the API server's warnings, which may quote a tenant's content, out of the log.
func (t Tenants) quiet() *rest.Config {
	config := rest.CopyConfig(t.Config)
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	return config
}

func (t Tenants) httpFor(namespace string) *http.Client {
	return &http.Client{Transport: t.As(namespace, t.HTTP.Transport)}
}

// Admit makes sure that a tenant can work in its namespace. It makes a missing namespace only if create is set.
func (t Tenants) Admit(ctx context.Context, name string, create bool) error {
	if names.Reserved(name) {
		return RefusedError(fmt.Sprintf("the namespace %s is reserved: nave runs nothing for tenants in kube-* and nave-*", name))
	}
	namespace := &corev1.Namespace{}
	err := t.get(ctx, client.ObjectKey{Name: name}, namespace)
	if apierrors.IsNotFound(err) && create {
		namespace = newNamespace(name, t.level(ctx))
		err = t.Client.Create(ctx, namespace)
		if apierrors.IsAlreadyExists(err) {
			err = t.Reader.Get(ctx, client.ObjectKey{Name: name}, namespace)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("prepare the namespace %s: %w", name, err)
	case namespace.DeletionTimestamp != nil:
		return fmt.Errorf("the namespace %s %w", name, ErrTerminating)
	case namespace.Labels[v1alpha1.LabelTenant] != "true":
		return RefusedError(fmt.Sprintf("the namespace %s exists on this cluster and is not open to nave; "+
			"the cluster's owner opens it with `kubectl label namespace %[1]s %s=true`", name, v1alpha1.LabelTenant))
	}
	return t.bind(ctx, name)
}

// newNamespace returns a tenant's namespace. With no level, the cluster's default and the agent's own baseline hold there.
func newNamespace(name string, level podsecurity.Level) *corev1.Namespace {
	namespace := Implied(name)
	namespace.Labels = map[string]string{v1alpha1.LabelTenant: "true"}
	if level == unknownLevel {
		namespace.Annotations[annotationLevelUnknown] = "true"
	} else {
		namespace.Labels[podsecurity.EnforceLevelLabel] = string(level)
	}
	return namespace
}

// Implied returns a namespace to create for objects that need it.
func Implied(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{AnnotationImplied: "true"}}}
}

// get reads from the cache, and asks the API server if the cache lacks the object.
func (t Tenants) get(ctx context.Context, key client.ObjectKey, object client.Object) error {
	if err := t.Client.Get(ctx, key, object); !apierrors.IsNotFound(err) {
		return err
	}
	return t.Reader.Get(ctx, key, object)
}

func (t Tenants) bind(ctx context.Context, namespace string) error {
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: names.TenantRole}
	subject := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: userOf(namespace)}
	binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.TenantRole}}
	err := t.get(ctx, client.ObjectKeyFromObject(binding), binding)
	switch {
	case apierrors.IsNotFound(err):
		binding.RoleRef, binding.Subjects = role, []rbacv1.Subject{subject}
		err = client.IgnoreAlreadyExists(t.Client.Create(ctx, binding))
	case err != nil:
	case binding.RoleRef != role:
		return RefusedError(fmt.Sprintf("the RoleBinding %s/%s is not nave's: it refers to another role", namespace, names.TenantRole))
	case slices.Contains(binding.Subjects, subject):
		return nil
	default:
		binding.Subjects = append(binding.Subjects, subject)
		err = t.Client.Update(ctx, binding)
	}
	if err != nil {
		return fmt.Errorf("bind the tenant of %s: %w", namespace, err)
	}
	t.awaitGrant(ctx, namespace)
	return nil
}

// awaitGrant waits until a new RoleBinding is in effect, so that a new tenant's first objects are not refused. If it gives up,
// those objects are retried.
func (t Tenants) awaitGrant(ctx context.Context, namespace string) {
	_ = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, grantPatience, true, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               userOf(namespace),
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "create", Resource: "configmaps"},
		}}
		err := t.Client.Create(ctx, review)
		return review.Status.Allowed, err
	})
}
