package access_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func readMailbox(s rig.Scene, token enrol.Token) error {
	return hubAs(s, token).List(s.T.Context(), &v1alpha1.AssignmentList{}, client.InNamespace(names.Mailbox(spoke)))
}

// mintWith requests a token that is bound to nothing, as a thief would.
func mintWith(s rig.Scene, stolen enrol.Token, account, audience string) (enrol.Token, error) {
	granted, err := tunnel.Mint(s.T.Context(), hubAs(s, stolen), client.ObjectKey{Namespace: names.Mailbox(spoke), Name: account}, audience, time.Hour)
	return enrol.Token(granted.Token), err
}

// ageByAMonth gives a stopped agent the credential that it would have after a month away.
func ageByAMonth(s rig.Scene) (expired enrol.Token) {
	s.T.Helper()
	held := stored(s)
	held.RenewAfter, held.Expires = held.RenewAfter.AddDate(0, -1, 0), held.Expires.AddDate(0, -1, 0)
	token, err := fleet.Reissue(testbed.Hub, string(held.Token), held.Expires)
	held.Token = enrol.Token(token)
	rig.Must(s.T, err, kube.Apply(s.T.Context(), s.On(spoke).Client(), held.Secret(), names.FieldManager))
	return held.Token
}

func TestAnAgentComesBackAfterAMonthThoughTokensLastADay(t *testing.T) {
	s := withWork(t)
	// The second round is with the spare token of a repeated join.
	for range 2 {
		held := awaitSpare(s)
		rig.Must(t, rig.Equal(24*time.Hour, held.Token.Claims().Lifetime()))
		awaitDoctor(s, "tokens      OK", "cut off from the hub for any time")

		start := s.Stop(spoke)
		s.AwaitCluster(spoke, metav1.ConditionUnknown)
		rig.Must(t, rig.Fails(readMailbox(s, ageByAMonth(s)), "Unauthorized"))
		start()
		s.AwaitCluster(spoke, metav1.ConditionTrue)
		awaitPods(s)

		s.Join(spoke)
		rig.Eventually(t, func() error { return rig.Expect(stored(s).ID != held.ID, "the agent has not taken the new enrolment") })
	}
}

func TestDoctorStatesTheShortWindowOfAnAgentThatGetsNoSpareToken(t *testing.T) {
	s := fleet.Scene(t)
	start, before := s.Stop(testbed.Hub), stored(s)
	s.Join(spoke)
	rig.Eventually(t, func() error {
		return rig.Expect(stored(s).ID != before.ID, "the agent has not taken the new enrolment")
	})
	awaitDoctor(s, "tokens      Warning", "cut off from the hub for 21h", "no spare one", "earlier credentials have not all ended")
	start()
	awaitDoctor(s, "tokens      OK", "for any time")
}

// overwriteHeartbeats hides from the hub which enrolment the agent has, until stop is called.
func overwriteHeartbeats(s rig.Scene, stolen enrol.Token) (stop func()) {
	ctx, cancel := context.WithCancel(s.T.Context())
	thief, key := hubAs(s, stolen), enrol.LeaseKey(spoke)
	junk := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+enrol.AnnotationEnrolment+`":"junk"}}}`))
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for i := 0; i < 100_000 && ctx.Err() == nil; i++ {
				_ = thief.Patch(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}, junk)
			}
		})
	}
	return func() {
		cancel()
		writers.Wait()
	}
}

func TestDoctorFindsASpareTokenThatDoesNotWorkAndARightToRenewThatIsGone(t *testing.T) {
	s := fleet.Scene(t)
	held, inMailbox := awaitSpare(s), s.Mailbox(spoke)
	account := enrol.AccountOf(held.Token)
	// This is as good as a token whose key has been retired.
	inMailbox.Patch(enrol.Spare(spoke, account), `{"stringData":{"token":"`+string(held.Spare)+`AAAA"}}`)
	s.Stop(spoke)()
	awaitDoctor(s, "tokens      Warning", "no spare one that works")
	inMailbox.Kubectl("delete", "role", account+"-renewal")
	awaitDoctor(s, "tokens      Broken", "renew its token is missing")
	s.Join(spoke)
	awaitDoctor(s, "tokens      OK", "for any time")
}

func TestJoiningAgainEndsAllThatAThiefHasAndGoesOnRequesting(t *testing.T) {
	s := withWork(t)
	for range 2 {
		stolen := awaitSpare(s)
		account := enrol.AccountOf(stolen.Token)
		unbound, err := mintWith(s, stolen.Token, account, "")
		rig.Must(t, err)
		forTunnel, err := mintWith(s, stolen.Token, account, tunnel.Gateway)
		rig.Must(t, err, readMailbox(s, unbound), readMailbox(s, stolen.Spare))
		loot := []enrol.Token{stolen.Token, stolen.Spare, unbound}

		stop := overwriteHeartbeats(s, unbound)
		s.Join(spoke)
		// The thief requests each token with the one before, for every ServiceAccount that is there, until that fails.
		rig.Eventually(t, func() error {
			accounts, err := enrol.Accounts(t.Context(), s.Client(), spoke)
			rig.Must(t, err)
			for _, each := range accounts {
				if next, err := mintWith(s, loot[len(loot)-1], each, ""); err == nil {
					loot = append(loot, next)
				}
			}
			return rig.Expect(len(accounts) == 1 && accounts[0] != account, "the mailbox has the ServiceAccounts %v", accounts)
		})
		stop()
		for i, token := range loot {
			err := readMailbox(s, token)
			rig.Must(t, rig.Expect(kube.Refused(err), "token %d of the thief's %d gets %v", i+1, len(loot), err))
		}
		rig.Eventually(t, func() error {
			code := knock(s, tunnel.UplinkPath(spoke), string(forTunnel))
			return rig.Expect(code == 401 || code == 403, "the thief's tunnel gets %d", code)
		})
		awaitPods(s)
	}
}

func TestAnAgentFinishesTheJoinThatUpgradesItThoughItsPredecessorTookTheEnrolment(t *testing.T) {
	s := withWork(t)
	start, held := s.Stop(spoke), stored(s)
	s.Join(spoke)

	// This is what an agent of the first release does.
	offered, err := enrol.ParseEnrolment(rig.Get[corev1.Secret](s.On(spoke).In(names.SystemNamespace), enrol.EnrolmentSecret))
	rig.Must(t, err)
	earlier := held.ID
	held.Enrolment, held.Capped, held.Spare = offered, false, ""
	held.Token, err = mintWith(s, offered.Token, enrol.FirstAccount, "")
	rig.Must(t, err, kube.Apply(t.Context(), s.On(spoke).Client(), held.Secret(), names.FieldManager))
	s.Mailbox(spoke).Kubectl("annotate", "--overwrite", "lease", enrol.LeaseKey(spoke).Name, enrol.AnnotationEnrolment+"="+offered.ID, enrol.AnnotationAccount+"-")
	s.Mailbox(spoke).AwaitGone(enrol.CredentialSecret+"-"+earlier, &corev1.Secret{})
	rig.Must(t, readMailbox(s, held.Token))

	start()
	rig.Eventually(t, func() error {
		accounts, err := enrol.Accounts(t.Context(), s.Client(), spoke)
		return errors.Join(err, rig.Equal([]string{enrol.AccountOf(offered.Token)}, accounts))
	})
	rig.Must(t, rig.Expect(kube.Refused(readMailbox(s, held.Token)), "the predecessor's token still works"))
	awaitPods(s)
	awaitDoctor(s, "tokens      OK")
}

func TestLeavingRevokesTheSpareTokenAtOnceAndAStuckMailboxIsExplained(t *testing.T) {
	s := fleet.Scene(t)
	before := stored(s)
	s.Join(spoke)
	rig.Eventually(t, func() error {
		return rig.Expect(stored(s).ID != before.ID, "the agent has not taken the new enrolment")
	})
	held, inMailbox := awaitSpare(s), s.Mailbox(spoke)
	inMailbox.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [test.example/hold]}}")
	rig.Must(t, readMailbox(s, held.Spare))

	s.Nave("leave", spoke, "--now")
	_, mintErr := mintWith(s, held.Spare, enrol.AccountOf(held.Spare), "")
	var bindings rbacv1.ClusterRoleBindingList
	rig.Must(t, s.Client().List(t.Context(), &bindings, client.HasLabels{enrol.LabelMailbox}), rig.Equal(0, len(bindings.Items)))
	for _, err := range []error{mintErr, readMailbox(s, held.Spare), readMailbox(s, held.Token)} {
		rig.Must(t, rig.Expect(kube.Refused(err), "a token of a cluster that has left gets %v", err))
	}

	const cause = "NamespaceFinalizersRemaining: Some content in the namespace has finalizers remaining: test.example/hold"
	awaitDoctor(s, "mailboxes   Warning", cause)
	join := s.StartNave("join", spoke, "--spoke-kubeconfig", fleet.Kubeconfig(spoke), "--no-deploy")
	join.AwaitLine("stuck in Terminating", cause)
	rig.Eventually(t, func() error { return rig.Mentions(fmt.Sprint(s.In("default").Events("MailboxTerminating")), cause) })
	inMailbox.Patch(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: inMailbox.Namespace, Name: "held"}}, `{"metadata":{"finalizers":null}}`)
	rig.Must(t, rig.Equal(0, join.AwaitExit()))
	s.AwaitCluster(spoke, metav1.ConditionTrue)
	// The API server may still remember the token, but its ServiceAccount's name has no rights in the new mailbox.
	err := readMailbox(s, held.Spare)
	rig.Must(t, rig.Expect(kube.Refused(err), "the earlier spare token gets %v", err))
}

// knock returns the status with which the gateway answers a call.
func knock(s rig.Scene, path, token string) int {
	s.T.Helper()
	route, err := tunnel.Find(s.T.Context(), hubConfig(s), s.Client())
	rig.Must(s.T, err)
	return status(s.T.Context(), route, path, token)
}

// status is 0 if nothing answers.
func status(ctx context.Context, route tunnel.Route, path, token string) int {
	conn, err := route.DialPublished(ctx, path, token)
	if refusal, refused := errors.AsType[*tunnel.RefusedError](err); refused {
		return refusal.Code
	} else if err != nil {
		return 0
	}
	_ = conn.Close()
	return 101
}
