package membership_test

import (
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
)

func TestAnAgentsCredentialReachesOnlyItsOwnMailbox(t *testing.T) {
	t.Parallel()
	s, other := takeSpoke(t), newName(t)
	name, _ := s.becomeMember(t)
	nave(t, "join", other, "--print", "--no-deploy")
	agent, ctx := hubAs(t, s.secret(t, "nave-credential", "token")), t.Context()

	own, foreign, nothing := mailboxOf(name), mailboxOf(other), merge(`{}`)
	assignment := func(namespace string) *v1alpha1.Assignment {
		return &v1alpha1.Assignment{ObjectMeta: named(namespace, "work")}
	}
	secret := func(namespace string) *corev1.Secret { return &corev1.Secret{ObjectMeta: named(namespace, "part")} }
	mint := func(namespace, account string) error {
		return agent.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(namespace, account)}, &authenticationv1.TokenRequest{})
	}
	for action, err := range map[string]error{
		"list its Assignments":         agent.List(ctx, &v1alpha1.AssignmentList{}, client.InNamespace(own)),
		"write an Assignment's status": agent.Status().Patch(ctx, assignment(own), nothing),
		"read a Secret":                fetch(t, agent, secret(own)),
		"request its token":            mint(own, accountOf(s.secret(t, "nave-credential", "token"))),
		"write its status":             agent.Status().Patch(ctx, member(name), merge(`{"metadata":{"labels":{"tier":"prod"}},"spec":{"unschedulable":true}}`)),
	} {
		if client.IgnoreNotFound(err) != nil {
			t.Errorf("an agent cannot %s: %v", action, err)
		}
	}
	if cluster := get(t, hub, member(name)); len(cluster.Labels) > 0 || cluster.Spec.Unschedulable {
		t.Errorf("an agent changed its labels or spec by way of its status: %+v", cluster)
	}
	for action, err := range map[string]error{
		"list another's Assignments":    agent.List(ctx, &v1alpha1.AssignmentList{}, client.InNamespace(foreign)),
		"list all Assignments":          agent.List(ctx, &v1alpha1.AssignmentList{}),
		"write another's Assignment":    agent.Status().Patch(ctx, assignment(foreign), nothing),
		"read another's Secret":         fetch(t, agent, secret(foreign)),
		"renew another's Lease":         agent.Patch(ctx, leaseOf(other), nothing),
		"request another's token":       mint(foreign, "nave-agent"),
		"read another's SpokeCluster":   fetch(t, agent, member(other)),
		"write another's status":        agent.Status().Patch(ctx, member(other), nothing),
		"list the fleet":                agent.List(ctx, &v1alpha1.SpokeClusterList{}),
		"change its own labels":         agent.Patch(ctx, member(name), merge(`{"metadata":{"labels":{"tier":"prod"}}}`)),
		"write an Assignment's spec":    agent.Patch(ctx, assignment(own), nothing),
		"create an Assignment":          agent.Create(ctx, assignment(own)),
		"delete an Assignment":          agent.Delete(ctx, assignment(own)),
		"list its Secrets":              agent.List(ctx, &corev1.SecretList{}, client.InNamespace(own)),
		"create a Secret":               agent.Create(ctx, secret(own)),
		"create a Lease":                agent.Create(ctx, &coordinationv1.Lease{ObjectMeta: named(own, "second")}),
		"request another account token": mint(own, "default"),
		"list Apps":                     agent.List(ctx, &v1alpha1.AppList{}),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("an agent that tries to %s gets %v", action, err)
		}
	}
}

func accountOf(token string) string {
	return enrol.AccountOf(enrol.Token(token))
}

// reissue returns the agent's token with another end.
func reissue(t *testing.T, s *spoke, expires time.Time) string {
	t.Helper()
	token, err := fleet.Reissue(testbed.Hub, s.secret(t, "nave-credential", "token"), expires)
	rig.Must(t, err)
	return token
}

func unauthorized(t *testing.T, token, name string) error {
	err := fetch(t, hubAs(t, token), member(name))
	return rig.Expect(apierrors.IsUnauthorized(err), "the token gets %v", err)
}

func TestATokenIsRenewedWhenDueAndWorkersFollowIt(t *testing.T) {
	t.Parallel()
	s := takeSpoke(t)
	name, agent := s.becomeMember(t, "--token-lifetime=100m")
	within := func(key string, want time.Duration) {
		t.Helper()
		if at, err := time.Parse(time.RFC3339, s.secret(t, "nave-credential", key)); err != nil || (time.Until(at)-want).Abs() > time.Minute {
			t.Errorf("want %s in %s, got %s (%v)", key, want, at, err)
		}
	}
	within("expires", 100*time.Minute)
	within("renew-after", 10*time.Minute)
	// The hub grants all that is asked, so nothing needs a token that does not expire.
	rig.Must(t, rig.Equal("", s.secret(t, "nave-credential", "spare-token")), gone(t, hub, &corev1.Secret{ObjectMeta: named(mailboxOf(name), accountOf(s.secret(t, "nave-credential", "token"))+"-spare")}))

	// An API server takes a token for a minute beyond its end, so this one has 15 s.
	old, due := reissue(t, s, time.Now().Add(15*time.Second-time.Minute)), time.Now().Add(2*time.Second).Truncate(time.Second)
	rig.Must(t, s.Patch(t.Context(), &corev1.Secret{ObjectMeta: named(system, "nave-credential")},
		merge(`{"stringData":{"token":"`+old+`","renew-after":"`+due.Format(time.RFC3339)+`"}}`)))
	rig.Eventually(t, func() error {
		return rig.Expect(s.secret(t, "nave-credential", "token") != old, "the token is not renewed")
	})
	if time.Now().Before(due) {
		t.Error("the token was renewed before it was due")
	}
	within("renew-after", 10*time.Minute)
	rig.Eventually(t, func() error { return unauthorized(t, old, name) })
	awaitHeartbeats(t, name, 2)

	// That running workers present the stored token shows when it is a bad one.
	rig.Must(t, s.Patch(t.Context(), &corev1.Secret{ObjectMeta: named(system, "nave-credential")}, merge(`{"stringData":{"token":"bad"}}`)))
	agent.awaitLog(t, "run `nave join "+name+"` again")
	if starts := strings.Count(agent.log(), "Working for the hub"); starts != 1 {
		t.Errorf("the workers were started %d times", starts)
	}
}

func TestAnAgentWithoutAUsableCredentialStaysUpAndSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s, name, probes := takeSpoke(t), newName(t), freeAddress(t)
	s.join(t, name, "--hub-url", "https://"+freeAddress(t))
	agent := s.startAgent(t, "--health-probe-bind-address", probes)
	agent.awaitLog(t, "connection refused")
	rig.Must(t, serves(t, probes, "/readyz", "ok"))

	rig.Must(t, s.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(system, "nave-enrolment")}))
	agent.awaitLog(t, "not enrolled with a hub; run `nave join`")

	s.join(t, name)
	awaitReady(t, name)
	agent.kill()
	spent := reissue(t, s, time.Now().Add(-time.Hour))
	rig.Must(t, s.Patch(t.Context(), &corev1.Secret{ObjectMeta: named(system, "nave-credential")},
		merge(`{"stringData":{"token":"`+spent+`","renew-after":"2020-01-01T00:00:00Z","expires":"2020-02-01T00:00:00Z"}}`)))
	agent = s.startAgent(t, "--health-probe-bind-address", probes)
	agent.awaitLog(t, "expired at 2020-02-01T00:00:00Z; run `nave join "+name+"` again")
	rig.Must(t, serves(t, probes, "/readyz", "ok"))

	s.join(t, name)
	awaitHeartbeats(t, name, 2)
	agent.terminate(t)
}

func TestTheHubMakesAndRepairsTheMailboxOfAnySpokeCluster(t *testing.T) {
	t.Parallel()
	name := newName(t)
	rig.Must(t, hub.Create(t.Context(), member(name)))
	binding := &rbacv1.RoleBinding{ObjectMeta: named(mailboxOf(name), "nave-agent")}
	role := &rbacv1.ClusterRole{ObjectMeta: named("", mailboxOf(name))}
	rig.Eventually(t, func() error { return fetch(t, hub, binding) })
	if finalizers := get(t, hub, member(name)).Finalizers; len(finalizers) != 1 {
		t.Errorf("the finalizers are %v", finalizers)
	}

	rig.Must(t, hub.Patch(t.Context(), role, merge(`{"rules":[]}`)), hub.Patch(t.Context(), binding, merge(`{"subjects":[{"kind":"User","name":"eve"}]}`)))
	rig.Eventually(t, func() error {
		return rig.Expect(len(get(t, hub, role).Rules) == 2 && get(t, hub, binding).Subjects[0].Name == "nave-agent", "not repaired: %v, %v", role, binding)
	})
	for _, object := range []client.Object{
		binding, role, leaseOf(name),
		&rbacv1.ClusterRoleBinding{ObjectMeta: named("", mailboxOf(name))},
		&corev1.ServiceAccount{ObjectMeta: named(mailboxOf(name), "nave-agent")},
	} {
		rig.Must(t, hub.Delete(t.Context(), object))
		rig.Eventually(t, func() error { return fetch(t, hub, object) })
		if len(object.GetOwnerReferences()) > 0 {
			t.Errorf("%T has an owner, and would not survive a restore", object)
		}
	}
}
