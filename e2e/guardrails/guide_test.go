package guardrails_test

import (
	"testing"

	"nave.dev/nave/e2e/internal/tutorial"
)

func TestTheGuideToOnboardingATeamRunsAsWritten(t *testing.T) {
	s := fleet.Scene(t)
	s.ResetAtEnd(ap)
	thawAtEnd(s, us)
	tutorial.Read(t, "../../docs/onboarding.md").RunOn(t, &fleet)
}
