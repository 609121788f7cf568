package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tenantview"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// viewPatience is how long a caller has to read an answer, which keeps cached objects from being freed meanwhile.
	viewPatience = 2 * time.Minute
	// knownAssignments bounds the Assignments whose reservations are kept from one view to the next.
	knownAssignments = 100_000
)

// Silence reports whether most clusters are silent, and since when the hub has been watching them.
type Silence func() (mostlySilent bool, watchedSince time.Time)

// views builds namespaces' views of the fleet from the hub's caches.
type views struct {
	cached, live client.Reader
	silence      Silence

	// building lets one view be built at a time, so that all callers together cost the hub one core at most.
	building sync.Mutex
	// reserved has a reservedAt for each UID. Without it, each view would hash the payload of every Assignment.
	reserved *lru.Cache
}

type reservedAt struct {
	version      string
	reservations []placement.Reservation
}

func newViews(cached, live client.Reader, silence Silence) *views {
	return &views{cached: cached, live: live, silence: silence, reserved: lru.New(knownAssignments)}
}

func (v *views) of(ctx context.Context, name string) (tenantview.View, error) {
	namespace, key := kube.Metadata(corev1.SchemeGroupVersion.WithKind("Namespace")), types.NamespacedName{Name: name}
	err := v.cached.Get(ctx, key, namespace)
	if apierrors.IsNotFound(err) {
		err = v.live.Get(ctx, key, namespace)
	}
	if err != nil {
		return tenantview.View{}, fmt.Errorf("read the namespace %s: %w", name, err)
	}
	facts := tenantview.Facts{NamespaceLabels: namespace.Labels}
	facts.MostlySilent, facts.WatchedSince = v.silence()

	v.building.Lock()
	defer v.building.Unlock()
	// Assignments come first: a replica that is scheduled between the two reads then counts twice, and not never.
	var assignments v1alpha1.AssignmentList
	var spokes v1alpha1.SpokeClusterList
	if err := errors.Join(ctx.Err(), v.cached.List(ctx, &assignments, client.UnsafeDisableDeepCopy), v.cached.List(ctx, &spokes, client.UnsafeDisableDeepCopy)); err != nil {
		return tenantview.View{}, fmt.Errorf("read the fleet: %w", err)
	}
	return tenantview.Fleet{Spokes: spokes.Items, Assignments: assignments.Items, Reservations: v.reservations}.ViewOf(name, facts), nil
}

func (v *views) reservations(stored *v1alpha1.Assignment) []placement.Reservation {
	kept, _ := v.reserved.Get(stored.UID)
	known, _ := kept.(reservedAt)
	if known.version != stored.ResourceVersion {
		known = reservedAt{version: stored.ResourceVersion, reservations: decide.Parse(stored).Reservations()}
		v.reserved.Add(stored.UID, known)
	}
	return known.reservations
}

// inform answers the verbs by which a tenant reads what `nave plan` needs of the hub. No agent takes part.
func (c *call) inform(ctx context.Context) error {
	namespace := c.request.Resource.Namespace
	if namespace == "" || names.Reserved(namespace) {
		return fmt.Errorf("the namespace %s is no tenant's; pass your own with -n", c.bearer.namespace)
	}
	timer := time.AfterFunc(viewPatience, c.caller.Close)
	defer timer.Stop()
	switch c.request.Verb {
	case tunnel.Stored:
		return c.sendStored(ctx)
	case tunnel.Selectable:
		return c.sendSelectable(ctx)
	}
	view, err := c.views.of(ctx, namespace)
	if err != nil {
		return err
	}
	if c.request.Verb == tunnel.Clusters {
		view.Assignments = nil
	}
	return view.Write(c.caller.Writer(tunnel.Stdout))
}

// sendStored sends the data of a Secret that the hub keeps in a mailbox for the caller's resource. It sends nothing for any other
// Secret, just as for one that does not exist, so the answer shows neither other tenants' names nor other clusters'. The right to
// exec is enough, since the pods get the same data.
func (c *call) sendStored(ctx context.Context) error {
	var secret corev1.Secret
	switch err := c.live.Get(ctx, client.ObjectKey{Namespace: names.Mailbox(c.request.Cluster), Name: c.request.Stored}, &secret); {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("read the mailbox of %s: %w", c.request.Cluster, err)
	}
	label := map[corev1.SecretType]string{assignment.SecretType: assignment.LabelShareOf, assignment.ChartInputsType: assignment.LabelInputsOf}[secret.Type]
	if label == "" || secret.Labels[label] != names.OwnerID(c.request.Resource) {
		return nil
	}
	_, err := c.caller.Writer(tunnel.Stdout).Write(text.JSON(secret.Data))
	return err
}

// sendSelectable sends the rules that say which kinds a Bundle may select. Applying a Bundle would tell the caller as much.
func (c *call) sendSelectable(ctx context.Context) error {
	var roles rbacv1.ClusterRoleList
	if err := c.live.List(ctx, &roles, client.MatchingLabels{v1alpha1.LabelSelectable: "true"}); err != nil {
		return fmt.Errorf("list the roles that allow kinds to be selected: %w", err)
	}
	var rules []rbacv1.PolicyRule
	for _, role := range roles.Items {
		for _, rule := range role.Rules {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: rule.Resources, Verbs: rule.Verbs})
		}
	}
	_, err := c.caller.Writer(tunnel.Stdout).Write(text.JSON(rules))
	return err
}
