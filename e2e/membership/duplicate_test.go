package membership_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/e2e/internal/rig"
)

func TestOneClusterCannotJoinUnderTwoNames(t *testing.T) {
	t.Parallel()
	s, second := takeSpoke(t), newName(t)
	first, agent := s.becomeMember(t)

	refused(t, "has already joined as "+first, s.joinArgs(second)...)
	rig.Must(t, gone(t, hub, member(second)))

	s.joinByManifest(t, second)
	agent.awaitLog(t, "has already joined as "+first)
	awaitHeartbeats(t, first, 2)
	awaitReadiness(t, second, metav1.ConditionUnknown, "AwaitingAgent")

	// An agent that has lost its credential cannot know, so the hub has to.
	rig.Must(t, s.Delete(t.Context(), &corev1.Secret{ObjectMeta: named(system, "nave-credential")}))
	awaitHeartbeats(t, second, 2)
	if ready := awaitReadiness(t, second, metav1.ConditionFalse, "Duplicate"); !strings.Contains(ready.Message, first) {
		t.Errorf("the message does not name the original: %s", ready.Message)
	}

	nave(t, "leave", first)
	awaitReady(t, second)
}

func TestTwoClustersCannotJoinUnderOneName(t *testing.T) {
	t.Parallel()
	spokes := takeSpokes(t, 2)
	owner, other := spokes[0], spokes[1]
	name, _ := owner.becomeMember(t)

	refused(t, "another cluster has joined as "+name, other.joinArgs(name)...)

	other.joinByManifest(t, name)
	agent := other.startAgent(t)
	agent.awaitLog(t, "another cluster has joined as "+name)
	if other.secret(t, "nave-credential", "token") != "" {
		t.Error("the other cluster obtained a credential")
	}

	// As when a backup of one cluster is restored into another.
	copied := get(t, owner, &corev1.Secret{ObjectMeta: named(system, "nave-credential")})
	rig.Must(t, other.Create(t.Context(), &corev1.Secret{ObjectMeta: named(system, copied.Name), Data: copied.Data}))
	agent.awaitLog(t, "was issued to another cluster")
	if strings.Contains(agent.log(), "Working for the hub") {
		t.Error("the other cluster's agent took up work")
	}

	for _, patch := range []string{`{"status":{"clusterID":"other"}}`, `{"status":{"clusterID":null}}`, `{"status":null}`} {
		if err := hub.Status().Patch(t.Context(), member(name), merge(patch)); !apierrors.IsInvalid(err) {
			t.Errorf("the patch %s gets %v", patch, err)
		}
	}

	refused(t, "nothing was changed", "leave", name, "--spoke-kubeconfig", other.kubeconfig)
	awaitReady(t, name)
}
