package hubclient

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestALeaseLapsesByOurOwnClock(t *testing.T) {
	var w leaderWatch
	for _, c := range []struct {
		reason, version, leader string
		second                  int64
		want                    bool
	}{
		{"first seen", "1", "a", 0, false},
		{"within its term", "1", "a", 15, false},
		{"past it", "1", "a", 16, true},
		{"renewed", "2", "a", 40, false},
		{"given up", "3", "", 41, true},
	} {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: c.version},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &c.leader, LeaseDurationSeconds: new(int32(15))},
		}
		if got := w.lapsed(lease, time.Unix(c.second, 0)); got != c.want {
			t.Errorf("%s: lapsed is %t", c.reason, got)
		}
	}
}
