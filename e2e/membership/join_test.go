package membership_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
)

func TestAClusterJoinsAndLeavesWhileNoHubProcessRuns(t *testing.T) {
	stopHub(t)
	s, name := takeSpoke(t), newName(t)
	s.join(t, name)
	s.startAgent(t)
	awaitHeartbeats(t, name, 1)

	agent := hubAs(t, s.secret(t, "nave-credential", "token"))
	rig.Must(t, fetch(t, agent, member(name)))
	nave(t, "leave", name)
	rig.Must(t, gone(t, hub, member(name)), shutOut(t, agent, name))
}

func TestJoinMakesAReadyMemberThatTenantsCanUse(t *testing.T) {
	t.Parallel()
	s, name := takeSpoke(t), newName(t)
	s.join(t, name, "--label", "region=eu", "--label", "tier=prod")
	awaitReadiness(t, name, metav1.ConditionUnknown, "AwaitingAgent")
	s.startAgent(t)
	awaitReady(t, name)

	rig.Eventually(t, func() error {
		status := get(t, hub, member(name)).Status
		return rig.Expect(status.ClusterID == s.id(t) && strings.HasPrefix(status.KubernetesVersion, "v1.") && status.AgentVersion != "" &&
			status.ObservedGeneration == 1, "the status is incomplete: %+v", status)
	})
	if labels := get(t, hub, member(name)).Labels; !maps.Equal(labels, map[string]string{"region": "eu", "tier": "prod"}) {
		t.Errorf("the labels are %v", labels)
	}
	if get(t, s, &corev1.Namespace{ObjectMeta: named("", "default")}).Labels["nave.dev/tenant"] != "true" {
		t.Error("the namespace default is closed to tenants")
	}
	rig.Eventually(t, func() error {
		return rig.Expect(len(get(t, s, &rbacv1.ClusterRole{ObjectMeta: named("", "nave-tenant")}).Rules) > 0, "nave-tenant has no rules")
	})
	var crds apiextensionsv1.CustomResourceDefinitionList
	rig.Must(t, s.List(t.Context(), &crds))
	if len(crds.Items) != 1 || crds.Items[0].Name != "assignments.nave.dev" {
		t.Errorf("the spoke has %d CRDs, and should have Assignment only", len(crds.Items))
	}
}

func TestAPrintedTokenDiesAtTheFirstHeartbeat(t *testing.T) {
	t.Parallel()
	s, name := takeSpoke(t), newName(t)
	s.joinByManifest(t, name)
	printed := hubAs(t, s.secret(t, "nave-enrolment", "token"))
	rig.Must(t, fetch(t, printed, member(name)))

	first := s.startAgent(t)
	awaitReady(t, name)
	rig.Eventually(t, func() error {
		err := fetch(t, printed, member(name))
		return rig.Expect(apierrors.IsUnauthorized(err), "the printed token gets %v", err)
	})

	first.kill()
	s.startAgent(t)
	awaitHeartbeats(t, name, 2)
}

func TestJoiningAgainEndsTheOldTokensAndKeepsTheMailbox(t *testing.T) {
	t.Parallel()
	s := takeSpoke(t)
	name, _ := s.becomeMember(t)
	nave(t, "cordon", name)
	part := &corev1.Secret{ObjectMeta: named(mailboxOf(name), "content")}
	rig.Must(t, hub.Create(t.Context(), part))
	token, before := s.secret(t, "nave-credential", "token"), get(t, hub, member(name))
	first := enrol.Enrolment{ID: s.secret(t, "nave-credential", "enrolment"), Cluster: name}

	// A manifest that nobody applies ends nothing.
	nave(t, "join", name, "--print", "--no-deploy")
	awaitHeartbeats(t, name, 2)
	rig.Must(t, fetch(t, hub, &corev1.Secret{ObjectMeta: named(mailboxOf(name), "nave-credential-"+first.ID)}), fetch(t, hubAs(t, token), member(name)))

	s.join(t, name, "--label", "tier=canary")
	rig.Eventually(t, func() error {
		return gone(t, hub, &corev1.Secret{ObjectMeta: named(mailboxOf(name), "nave-credential-"+first.ID)})
	})
	if s.secret(t, "nave-credential", "token") == token {
		t.Error("the agent kept its token")
	}
	if after := get(t, hub, member(name)); after.UID != before.UID || !after.Spec.Unschedulable || after.Labels["tier"] != "canary" {
		t.Errorf("the SpokeCluster became %+v", after)
	}
	rig.Must(t, fetch(t, hub, part))
	if _, err := enrol.RequestToken(t.Context(), hub, first, time.Hour); !apierrors.IsNotFound(err) {
		t.Errorf("a renewal under the first enrolment gets %v, want it refused", err)
	}
	rig.Eventually(t, func() error { return unauthorized(t, token, name) })
	awaitHeartbeats(t, name, 1)
}

func TestAHubCanBeItsOwnSpoke(t *testing.T) {
	t.Parallel()
	s := useAsSpoke(t, testbed.Hub)
	name, agent := s.becomeMember(t, "--leader-elect=true")
	agent.terminate(t)
	nave(t, "leave", name, "--spoke-kubeconfig", s.kubeconfig)
	if namespace := get(t, hub, &corev1.Namespace{ObjectMeta: named("", system)}); namespace.DeletionTimestamp != nil {
		t.Error("removing the agent deleted the hub's namespace")
	}
	rig.Must(t, fetch(t, hub, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("", "assignments.nave.dev")}))
}
