package preview

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// Outlook is what is to become of a share.
type Outlook struct {
	// Moves says that some of it can leave its cluster, from the time At if that is not zero.
	Moves bool
	At    time.Time
	// Note is placement's reason for a share that stays.
	Note string
}

// Outlook says whether a resource's share can leave a cluster with nobody's help, if need be once time has passed.
func (f *Fleet) Outlook(ctx context.Context, object *unstructured.Unstructured, cluster string) (Outlook, error) {
	world, err := f.worldOf(ctx, object, true)
	if err != nil {
		return Outlook{}, err
	}
	request, placed := decide.PlacementRequest(world)
	if !placed {
		return Outlook{}, nil
	}
	var outlook Outlook
	// Windows open and close for ever.
	for range maxSteps {
		decision := placement.Decide(f.forPlacement(), request)
		share := decision.Shares[cluster]
		if !share.Active || share.Shrinking() {
			return Outlook{Moves: true, At: outlook.At}, nil
		}
		if outlook.At.IsZero() {
			outlook.Note = noteOn(share, (*kinds.Problem)(decision.Problem))
		}
		if !decision.RecheckAt.After(request.Now) {
			break
		}
		request.Now, outlook.At = decision.RecheckAt, decision.RecheckAt
	}
	return Outlook{Note: outlook.Note}, nil
}

// noteOn says why a share stays. The problem of a missing destination also has the numbers.
func noteOn(share assignment.Share, problem *kinds.Problem) string {
	if problem != nil && problem.Reason == placement.ReasonNoDestination {
		return problem.Message
	}
	return share.Note
}
