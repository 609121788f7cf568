package rig

import (
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
)

// AgentAccount waits until a cluster's mailbox has just one ServiceAccount for its agent, and returns the name.
func (s Scene) AgentAccount(cluster string) string {
	s.T.Helper()
	var accounts []string
	Eventually(s.T, func() (err error) {
		accounts, err = enrol.Accounts(s.T.Context(), s.Fleet.Client(testbed.Hub), cluster)
		Must(s.T, err)
		return Expect(len(accounts) == 1, "the mailbox has the ServiceAccounts %v", accounts)
	})
	return accounts[0]
}
