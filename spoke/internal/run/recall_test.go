package run

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nave.dev/nave/pkg/assignment"
)

func TestARunIsNotGivenBackWhileAPodOfItMayStillAppear(t *testing.T) {
	quota := apierrors.NewForbidden(corev1.Resource("pods"), "one", errors.New("exceeded quota"))
	for name, test := range map[string]struct {
		failures []error
		waits    bool
	}{
		"nothing was sent":          {},
		"a quota refused":           {failures: []error{quota}},
		"the agent gave up":         {failures: []error{context.DeadlineExceeded}, waits: true},
		"the API server gave up":    {failures: []error{apierrors.NewTimeoutError("too slow", 0)}, waits: true},
		"etcd did not answer":       {failures: []error{apierrors.NewInternalError(errors.New("request timed out"))}, waits: true},
		"a lost pod uses the quota": {failures: []error{context.DeadlineExceeded, quota}, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGraph(runOf(assignment.Step{Name: "only"}), assignment.RunNotes{}, epoch)
			g.advance()
			for _, err := range test.failures {
				g.steps[0].noteFailedCreation(err, epoch)
			}
			soon := restarted(t, g, lateWrite-time.Second)
			if free := soon.allUnbound(nil); free == test.waits {
				t.Errorf("within the minute, the run may be given back: %t", free)
			}
			if test.waits && !soon.recheckAt.Equal(epoch.Add(lateWrite)) {
				t.Errorf("the next pass is at %s", soon.recheckAt)
			}
			if !restarted(t, g, lateWrite).allUnbound(nil) {
				t.Error("after the minute, the run is still held")
			}
		})
	}
}
