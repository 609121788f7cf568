package membership_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/tunnel"
)

// shutOut fails unless the agent can read neither its SpokeCluster nor its mailbox.
func shutOut(t *testing.T, agent client.Client, name string) error {
	var failures []error
	for _, err := range []error{
		fetch(t, agent, member(name)),
		agent.List(t.Context(), &v1alpha1.AssignmentList{}, client.InNamespace(mailboxOf(name))),
	} {
		failures = append(failures, rig.Expect(apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err), "the agent's token gets %v", err))
	}
	return errors.Join(failures...)
}

func TestLeaveRevokesAccessAndTheClusterCanJoinAgainAtOnce(t *testing.T) {
	t.Parallel()
	s := takeSpoke(t)
	name, process := s.becomeMember(t)
	agent := hubAs(t, s.secret(t, "nave-credential", "token"))

	if said := nave(t, "leave", name).stdout; !strings.Contains(said, "--spoke-kubeconfig") {
		t.Errorf("leave does not say how to remove the agent: %s", said)
	}
	rig.Must(t, shutOut(t, agent, name), gone(t, hub, member(name)),
		gone(t, hub, &rbacv1.ClusterRole{ObjectMeta: named("", mailboxOf(name))}),
		gone(t, hub, &rbacv1.ClusterRoleBinding{ObjectMeta: named("", mailboxOf(name))}))
	process.awaitLog(t, "the hub refuses this agent's token")

	s.join(t, name)
	awaitReady(t, name)
	rig.Eventually(t, func() error { return shutOut(t, agent, name) })

	nave(t, "leave", name)
	nave(t, "leave", name, "--spoke-kubeconfig", s.kubeconfig)
	if s.secret(t, "nave-credential", "token") != "" {
		t.Error("the agent's credential is still on the spoke")
	}
}

// openTunnel opens a cluster's tunnel with its agent's token, and returns a check that it has been closed.
func openTunnel(t *testing.T, token, name string) (closed func() error) {
	t.Helper()
	agent := hubAs(t, token)
	granted, err := tunnel.Mint(t.Context(), agent, client.ObjectKey{Namespace: mailboxOf(name), Name: accountOf(token)}, tunnel.Gateway, 0)
	rig.Must(t, err)
	route, err := tunnel.Find(t.Context(), configAs(t, token), agent)
	rig.Must(t, err)
	conn, err := route.Dial(t.Context(), tunnel.UplinkPath(name), granted.Token)
	rig.Must(t, err)
	session, err := tunnel.AnsweringEnd(conn)
	rig.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	_, err = session.Ping()
	rig.Must(t, err)
	return func() error { return rig.Expect(session.IsClosed(), "the tunnel is open") }
}

func TestLeavingNowShutsOutWhoeverHasADeadAgentsTokenWithItsTunnelAndItsWatch(t *testing.T) {
	t.Parallel()
	s := takeSpoke(t)
	name, process := s.becomeMember(t)
	token := s.secret(t, "nave-credential", "token")
	process.kill()
	thief, release, closed := hubAs(t, token), holdWork(t, name), openTunnel(t, token, name)
	watch, err := thief.Watch(t.Context(), &v1alpha1.AssignmentList{}, client.InNamespace(mailboxOf(name)))
	rig.Must(t, err)
	defer watch.Stop()
	work, _ := (<-watch.ResultChan()).Object.(*v1alpha1.Assignment)

	if said := nave(t, "leave", name, "--now").stderr; said != "" {
		t.Errorf("leave waited: %s", said)
	}
	rig.Must(t, shutOut(t, thief, name))
	rig.Eventually(t, closed)

	// Kubernetes leaves the watch open, on a namespace that nothing can be put into.
	release()
	work.ObjectMeta = named(work.Namespace, "later")
	if err := hub.Create(t.Context(), work); !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		t.Errorf("new work for the mailbox gets %v", err)
	}
}

func TestDeletingAnAgentsServiceAccountClosesItsTunnel(t *testing.T) {
	t.Parallel()
	name := newName(t)
	nave(t, "join", name, "--print", "--no-deploy")
	account, request := &corev1.ServiceAccount{ObjectMeta: named(mailboxOf(name), "nave-agent")}, &authenticationv1.TokenRequest{}
	awaitReadiness(t, name, metav1.ConditionUnknown, "AwaitingAgent")
	rig.Must(t, hub.SubResource("token").Create(t.Context(), account, request))
	closed := openTunnel(t, request.Status.Token, name)
	rig.Must(t, hub.Delete(t.Context(), account))
	rig.Eventually(t, closed)
}

// holdWork puts an Assignment into a mailbox that nothing but the returned function can remove.
func holdWork(t *testing.T, name string) (release func()) {
	t.Helper()
	work := &v1alpha1.Assignment{
		ObjectMeta: metav1.ObjectMeta{Namespace: mailboxOf(name), Name: "app.default.held", Finalizers: []string{"test.example/hold"}},
		Spec: v1alpha1.AssignmentSpec{
			Resource: v1alpha1.ResourceID{Kind: "App", Namespace: "default", Name: "held"},
			Sequence: 1,
			Order:    v1alpha1.Order{State: v1alpha1.StateRelease},
		},
	}
	rig.Must(t, hub.Create(t.Context(), work))
	release = func() {
		ctx := context.WithoutCancel(t.Context())
		rig.Must(t, client.IgnoreNotFound(hub.Delete(ctx, work)), client.IgnoreNotFound(hub.Patch(ctx, work, merge(`{"metadata":{"finalizers":null}}`))))
	}
	t.Cleanup(release)
	return release
}

func TestADeletedClusterKeepsItsAccessUntilItsWorkIsReleased(t *testing.T) {
	t.Parallel()
	s := takeSpoke(t)
	name, _ := s.becomeMember(t)
	agent, release := hubAs(t, s.secret(t, "nave-credential", "token")), holdWork(t, name)

	rig.Must(t, hub.Delete(t.Context(), member(name)))
	awaitHeartbeats(t, name, 3)
	rig.Must(t, fetch(t, agent, member(name)))

	release()
	rig.Eventually(t, func() error { return gone(t, hub, member(name)) })
	rig.Must(t, shutOut(t, agent, name))
}

func TestWorkThatIsNeverReleasedDelaysLeavingByTwentySeconds(t *testing.T) {
	t.Parallel()
	name, _ := takeSpoke(t).becomeMember(t)
	holdWork(t, name)
	rig.Must(t, hub.Delete(t.Context(), member(name)))
	deleted := get(t, hub, member(name)).DeletionTimestamp.Time
	rig.Eventually(t, func() error { return gone(t, hub, member(name)) })
	if waited := time.Since(deleted); waited < 20*time.Second {
		t.Errorf("the hub waited only %s", waited)
	}
}

func TestADeletedClusterThatIsNotReadyIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	name := newName(t)
	nave(t, "join", name, "--print", "--no-deploy")
	holdWork(t, name)
	if said := nave(t, "leave", name).stderr; said != "" {
		t.Errorf("leave waited: %s", said)
	}
	if get(t, hub, &corev1.Namespace{ObjectMeta: named("", mailboxOf(name))}).DeletionTimestamp == nil {
		t.Error("the mailbox is not deleted")
	}
}
