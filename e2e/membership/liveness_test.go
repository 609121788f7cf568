package membership_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
)

// awaitVerdict waits until a hub process has judged the cluster afresh.
func awaitVerdict(t *testing.T, name, verb string) metav1.Condition {
	t.Helper()
	nave(t, verb, name)
	rig.Eventually(t, func() error {
		cluster := get(t, hub, member(name))
		return rig.Expect(cluster.Status.ObservedGeneration == cluster.Generation, "no hub has seen generation %d", cluster.Generation)
	})
	return readiness(t, name)
}

func TestSilenceStartsAfreshWhenTheHubRestarts(t *testing.T) {
	s := takeSpoke(t)
	name, agent := s.becomeMember(t)
	stopHub(t)
	agent.kill()
	rig.Eventually(t, func() error {
		return rig.Expect(time.Since(get(t, hub, leaseOf(name)).Spec.RenewTime.Time) > unknownAfter, "the last heartbeat is still recent")
	})

	restarted := time.Now()
	startHub(t)
	awaitReadiness(t, name, metav1.ConditionUnknown, "Silent")
	if waited := time.Since(restarted); waited < unknownAfter {
		t.Errorf("Unknown %s after the restart, which is less than a full period", waited)
	}

	// A heartbeat that no hub saw arrive is no renewal.
	stopHub(t)
	agent = s.startAgent(t)
	awaitHeartbeats(t, name, 1)
	agent.kill()
	startHub(t)
	if ready := awaitVerdict(t, name, "cordon"); ready.Status != metav1.ConditionUnknown {
		t.Errorf("a restart turned an Unknown cluster into %+v", ready)
	}

	s.startAgent(t)
	awaitReady(t, name)
}

func TestAnAgentReportsThatItsAPIServerIsDownEvenAfterThatCostsItTheLead(t *testing.T) {
	t.Parallel()
	s := useAsSpoke(t, fragileSpoke)
	name, agent := s.becomeMember(t, "--leader-elect=true")
	restore := func() { rig.Must(t, fleet.StartAPIServer(context.WithoutCancel(t.Context()), s.cluster)) }
	rig.Must(t, fleet.StopAPIServer(t.Context(), s.cluster))
	t.Cleanup(restore)

	if ready := awaitReadiness(t, name, metav1.ConditionFalse, "APIServerDown"); !strings.Contains(ready.Message, "cannot reach") {
		t.Errorf("the message lacks the cause: %s", ready.Message)
	}
	agent.awaitLog(t, "No longer the leader")
	awaitHeartbeats(t, name, 3)
	awaitReadiness(t, name, metav1.ConditionFalse, "APIServerDown")

	// A deposed agent must not contradict a replica that has taken over.
	rig.Must(t, hub.Patch(t.Context(), leaseOf(name), merge(`{"spec":{"holderIdentity":"another replica"}}`)))
	awaitReadiness(t, name, metav1.ConditionUnknown, "Silent")

	restore()
	awaitReady(t, name)
	agent.terminate(t)
	if holder := get(t, s, &coordinationv1.Lease{ObjectMeta: named(system, "nave-spoke")}).Spec.HolderIdentity; holder != nil && *holder != "" {
		t.Errorf("the Lease is still held by %s", *holder)
	}
}

func TestASilentClusterIsUnknownUntilItIsHeardAgain(t *testing.T) {
	t.Parallel()
	s := takeSpoke(t)
	name, agent := s.becomeMember(t)
	agent.kill()
	awaitReadiness(t, name, metav1.ConditionUnknown, "Silent")
	if silence := time.Since(get(t, hub, leaseOf(name)).Spec.RenewTime.Time); silence < unknownAfter || silence > 2*unknownAfter {
		t.Errorf("Unknown after %s of silence", silence)
	}
	s.startAgent(t)
	awaitReady(t, name)
}

func TestASettledMemberCausesNoWriteButItsLeaseAcrossRestarts(t *testing.T) {
	s := takeSpoke(t)
	name, agent := s.becomeMember(t)
	rig.Eventually(t, func() error {
		status := get(t, hub, member(name)).Status
		return rig.Expect(status.Capacity != nil && status.AgentVersion != "" && len(status.APIs) > 0, "not settled: %+v", status)
	})
	// The offer is the last thing that the hub deletes after a join.
	rig.Eventually(t, func() error {
		roll, err := enrol.ReadEnrolments(t.Context(), hub, name)
		return errors.Join(err, rig.Equal(1, len(roll.Secrets)))
	})
	awaitHeartbeats(t, name, 2)
	writes := rig.Scene{T: t, Fleet: &rig.Fleet{Fleet: fleet}, Cluster: testbed.Hub}.Writes()

	agent.kill()
	stopHub(t)
	s.startAgent(t)
	startHub(t)
	awaitHeartbeats(t, name, int(unknownAfter/heartbeatInterval)+2)

	heartbeats, republished := 0, false
	for _, write := range writes() {
		switch uri := write.RequestURI; {
		case strings.Contains(uri, mailboxOf(name)+"/leases/nave-heartbeat"):
			heartbeats++
		case strings.Contains(uri, "/serviceaccounts/nave-agent-") && strings.HasSuffix(uri, "/token"), strings.HasSuffix(uri, "/tokenreviews"):
			// A new tunnel takes a token and its review, of which nothing is stored.
		case strings.Contains(uri, "/configmaps/nave-gateway") && !republished:
			// The new hub's gateway has another port.
			republished = true
		default:
			t.Errorf("%s wrote: %s %s", write.UserAgent, write.Verb, write.RequestURI)
		}
	}
	if heartbeats == 0 {
		t.Error("the audit log shows no heartbeat, and so proves nothing")
	}
}
