package workers

import (
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/spoke/internal/pods"
)

func TestOnlyAClaimedWorkerKeepsItsNode(t *testing.T) {
	const safe, undisturbed = pods.AnnotationSafeToEvict, "karpenter.sh/do-not-disrupt"
	type annotations = map[string]string
	session := claim{claimant: sessionID("team", "debug")}
	for why, c := range map[string]struct {
		claim     claim
		ended     bool
		has, want annotations
	}{
		"idle":                          {want: annotations{safe: "true"}},
		"idle, and marked":              {has: annotations{safe: "true"}},
		"idle, and pinned by its pool":  {has: annotations{safe: "false"}},
		"claimed":                       {claim: session, has: annotations{safe: "true"}, want: annotations{safe: "false", undisturbed: "true"}},
		"claimed, and marked":           {claim: session, has: annotations{safe: "false", undisturbed: "true"}},
		"claimed, with its pool's time": {claim: session, has: annotations{undisturbed: "1h"}, want: annotations{safe: "false"}},
		"claimed against a policy":      {claim: session, has: annotations{safe: ""}},
		"ended":                         {claim: session, ended: true},
	} {
		if got := advice(&worker{ObjectMeta: metav1.ObjectMeta{Annotations: c.has}, claim: c.claim, ended: c.ended}); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", why, got, c.want)
		}
	}
}
