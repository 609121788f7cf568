package placement

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// RoomLeft returns a cluster's node groups as the cluster will report them once some reservations have become pods.
func RoomLeft(capacity *v1alpha1.Capacity, reserved []Reservation) []v1alpha1.NodeGroup {
	report := room.NewReport(capacity)
	for _, r := range reserved {
		report.Take(parsePod(r.Pod), r.Replicas)
	}
	return report.NodeGroups()
}
