package enrol

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestAHeartbeatEndsEarlierCredentialsAndNeverTheLatest(t *testing.T) {
	const second, third = FirstAccount + "-2", FirstAccount + "-3"
	offered := func(id string) corev1.Secret {
		secret := offer("eu")
		secret.Name, secret.UID = "nave-enrolment-"+id, types.UID(id)
		return *secret
	}
	registered := func(id, account string) corev1.Secret { return *registration("eu", id, account) }
	rejoined := Enrolments{Accounts: []string{FirstAccount, second, third}, Secrets: []corev1.Secret{registered("2", second), registered("3", third), offered("3")}}
	settled := Enrolments{Accounts: []string{third}, Secrets: []corev1.Secret{registered("3", third)}}
	withSpare := Enrolments{Accounts: settled.Accounts, Secrets: append(slices.Clone(settled.Secrets), *Spare("eu", third))}
	for name, c := range map[string]struct {
		enrolments                Enrolments
		enrolment, account, spare string
		// taken is an enrolment that an earlier heartbeat has named.
		taken string
		// deleted names the ServiceAccounts and Secrets, in order.
		deleted []string
		created string
	}{
		"the agent has not traded the offer": {enrolments: rejoined, enrolment: "2", account: second},
		"an enrolment that does not exist":   {enrolments: rejoined, enrolment: "guess", account: second, spare: SpareWanted},
		"the agent has traded the offer": {
			enrolments: rejoined, enrolment: "3", account: third,
			deleted: []string{FirstAccount + "-spare", FirstAccount, second + "-spare", second, "nave-credential-2", "nave-enrolment-3"},
		},
		"an agent of the first version keeps the first account, and leaves the offer to the next": {
			enrolments: rejoined, enrolment: "3", deleted: []string{second + "-spare", second, "nave-credential-2"},
		},
		"a thief cannot keep its account by naming it": {
			enrolments: rejoined, enrolment: "3", account: second, deleted: []string{second + "-spare", second, "nave-credential-2"},
		},
		"the first account goes with any later heartbeat that names the latest": {
			enrolments: Enrolments{Accounts: []string{FirstAccount, third}, Secrets: settled.Secrets}, enrolment: "3", account: third,
			deleted: []string{FirstAccount + "-spare", FirstAccount},
		},
		"a registration of the first version names no account": {
			enrolments: Enrolments{Accounts: []string{FirstAccount}, Secrets: []corev1.Secret{registered("1", "")}}, enrolment: "1", account: FirstAccount, spare: SpareWanted,
			created: FirstAccount + "-spare",
		},
		"a thief has overwritten the heartbeat": {
			enrolments: rejoined, enrolment: "junk", taken: "3",
			deleted: []string{FirstAccount + "-spare", FirstAccount, second + "-spare", second, "nave-credential-2", "nave-enrolment-3"},
		},
		"that an earlier enrolment was taken ends no later one": {enrolments: rejoined, enrolment: "2", account: second, taken: "2"},
		"the account that the hub makes for a mailbox without one stays": {
			enrolments: Enrolments{Accounts: []string{FirstAccount}, Secrets: settled.Secrets}, enrolment: "3", account: third, taken: "3",
		},
		"nothing to do":                   {enrolments: settled, enrolment: "3", account: third},
		"a spare is wanted":               {enrolments: settled, enrolment: "3", account: third, spare: SpareWanted, created: third + "-spare"},
		"a deleted spare is made anew":    {enrolments: settled, enrolment: "3", account: third, spare: SpareHeld, created: third + "-spare"},
		"no spare for a missing account":  {enrolments: settled, enrolment: "3", spare: SpareWanted},
		"a spare stays while it is held":  {enrolments: withSpare, enrolment: "3", account: third, spare: SpareHeld},
		"a spare goes once it is useless": {enrolments: withSpare, enrolment: "3", account: third, deleted: []string{third + "-spare"}},
	} {
		c.enrolments.Cluster = "eu"
		got := c.enrolments.Settle(map[string]string{AnnotationEnrolment: c.enrolment, AnnotationAccount: c.account, AnnotationSpare: c.spare},
			func(enrolment string) bool { return enrolment == c.taken })
		var deleted []string
		var created string
		for _, object := range got.Delete {
			switch object.(type) {
			case *corev1.ServiceAccount, *corev1.Secret:
				deleted = append(deleted, object.GetName())
			}
		}
		if got.Create != nil {
			created = got.Create.GetName()
		}
		if !slices.Equal(deleted, c.deleted) || created != c.created {
			t.Errorf("%s: it deletes %v and creates %q, want %v and %q", name, deleted, created, c.deleted, c.created)
		}
	}
}
