package doctor

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"nave.dev/nave/pkg/enrol"
)

// shortWindow is the shortest time offline that an agent's token should survive: an outage can last over a holiday.
const shortWindow = 7 * 24 * time.Hour

func (e *examination) checkTokens(_ context.Context, check *Check) error {
	agents, agentsErr := e.agents()
	survey, surveyErr := e.mailboxes()
	for _, a := range agents {
		check.add(a.tokenFinding(e.now), a.name)
		if surveyErr == nil && !survey.CanRenew(a.name, a.note(enrol.AnnotationAccount)) {
			check.add(Finding{Result: Broken, Reason: "CannotRenew", Problem: "the Role or RoleBinding that lets the agent renew its token is missing or changed", Mend: joinAgain}, a.name)
		}
		if len(survey.Accounts(a.name)) > 1 {
			check.add(Finding{
				Result: Warning, Reason: "JoinUnfinished", Problem: "its latest join has not taken effect in full, so earlier credentials have not all ended",
				Mend: "apply the manifest that `nave join --print` gave, or " + joinAgain + "; hub and agent must both be of this version",
			}, a.name)
		}
	}
	return cmp.Or(agentsErr, surveyErr)
}

// tokenFinding states how long the agent can be offline, unless its token has a problem.
func (a agent) tokenFinding(now time.Time) Finding {
	expires, _ := time.Parse(time.RFC3339, a.note(enrol.AnnotationExpires))
	renewAfter, _ := time.Parse(time.RFC3339, a.note(enrol.AnnotationRenewAfter))
	day, window, spare := expires.Format(time.DateOnly), expires.Sub(renewAfter), a.note(enrol.AnnotationSpare)
	// Rounding merges the findings of agents whose times differ by seconds.
	limited := "the agent reconnects by itself if it is cut off from the hub for " + duration.ShortHumanDuration(window.Round(time.Minute))
	switch {
	case expires.IsZero():
		return unreported("token")
	// A spare token does not help an agent that is Ready and still fails to renew.
	case spare == enrol.SpareHeld && (!a.ready || now.Sub(renewAfter) <= staleAfter):
		return Finding{
			Result: OK, Reason: "OfflineWindow",
			Problem: "the agent reconnects by itself if it is cut off from the hub for any time, since it holds a spare token",
		}
	case now.After(expires):
		return Finding{Result: Broken, Reason: "TokenExpired", Problem: "the agent's token expired on " + day, Mend: joinAgain}
	case now.Sub(renewAfter) > staleAfter:
		return Finding{
			Result: Warning, Reason: "RenewalOverdue", Problem: "the agent has not renewed its token, which expires on " + day,
			Mend: "bring the agent back before then, or " + agentsLog,
		}
	case spare == enrol.SpareWanted:
		return Finding{
			Result: Warning, Reason: "NoSpareToken", Problem: limited + ", and no longer: the hub cuts its tokens short, and has given it no spare one that works",
			Mend: "run a hub of this version, and let it create Secrets of the type kubernetes.io/service-account-token in mailboxes; " +
				"if the hub has a new signing key, " + joinAgain,
		}
	case a.firstVersion() && window < shortWindow:
		return Finding{Result: Warning, Reason: "NoSpareToken", Problem: limited + ", and no longer", Mend: joinAgain + " to upgrade it"}
	}
	return Finding{Result: OK, Reason: "OfflineWindow", Problem: limited}
}
