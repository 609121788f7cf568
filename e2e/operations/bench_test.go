package operations_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
)

// It leaves its clusters in the fleet, so run it with -run=NONE and a count of 1.
func BenchmarkDoctorWithAThousandClusters(b *testing.B) {
	s := fleet.Scene(b)
	s.Stop(testbed.Hub)
	var making errgroup.Group
	making.SetLimit(16)
	for i := range 1000 {
		making.Go(func() error {
			name := fmt.Sprint("many-", i)
			for _, object := range append(enrol.MailboxObjects(name), &v1alpha1.SpokeCluster{ObjectMeta: named("", name)}) {
				if err := s.Client().Create(b.Context(), object); err != nil {
					return err
				}
			}
			return nil
		})
	}
	rig.Must(b, making.Wait())
	for b.Loop() {
		rig.Must(b, rig.Mentions(diagnose(s), "many-999"))
	}
}
