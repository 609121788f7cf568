package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// followInterval is how soon a followed log picks up a cluster that has gained a share, or has come back.
	followInterval = 2 * time.Second
	// maxCursors and maxSource keep a resumed request within one frame.
	maxCursors = 500
	maxSource  = 320
)

// clusters names the clusters that run what the request asks about. Except for logs and commands, it includes clusters that have not
// yet confirmed the removal of an old copy. former holds the clusters that are included only for that reason.
func (c *call) clusters(ctx context.Context) (clusters []string, former sets.Set[string], err error) {
	var assignments v1alpha1.AssignmentList
	err = c.hub.List(ctx, &assignments, client.MatchingFields{byScope: tunnel.Scope(c.request.Resource.Namespace)}, client.UnsafeDisableDeepCopy)
	listing := slices.Contains([]tunnel.Verb{tunnel.Pods, tunnel.Objects, tunnel.Events}, c.request.Verb)
	running, removing := sets.New[string](), sets.New[string]()
	for i := range assignments.Items {
		spec := &assignments.Items[i].Spec
		cluster, _ := names.ClusterOf(assignments.Items[i].Namespace)
		switch {
		case !c.request.Covers(spec.Resource) || (c.request.Cluster != "" && c.request.Cluster != cluster):
		case spec.State == v1alpha1.StateRun:
			running.Insert(cluster)
		case listing && mayLinger(&assignments.Items[i]):
			removing.Insert(cluster)
		}
	}
	return sets.List(running.Union(removing)), removing.Difference(running), err
}

// mayLinger reports whether a cluster has been told to remove a share, and has not confirmed that yet.
func mayLinger(stored *v1alpha1.Assignment) bool {
	return stored.Spec.State == v1alpha1.StateRemove && stored.Status.Phase != v1alpha1.PhaseFinished
}

// gather asks every cluster at once, so that a dead cluster delays no other.
func (c *call) gather(ctx context.Context) error {
	if c.request.Resource.Name != "" {
		if _, err := c.subject(ctx, c.request.Resource); err != nil {
			return err
		}
	}
	var feeds sync.WaitGroup
	defer feeds.Wait()
	request, stops := c.request, map[string]context.CancelFunc{}
	for {
		clusters, former, err := c.clusters(ctx)
		if err == nil && len(clusters)+len(stops) == 0 && c.request.Cluster != "" && !c.request.Follow {
			err = fmt.Errorf("nothing that was asked for is on the cluster %q", c.request.Cluster)
		}
		for cluster, stop := range stops {
			if !slices.Contains(clusters, cluster) {
				stop()
				delete(stops, cluster)
			}
		}
		for _, cluster := range clusters {
			if stops[cluster] == nil {
				ctx, stop := context.WithCancel(ctx)
				stops[cluster] = stop
				asked := request
				feeds.Go(func() { (&feed{call: c, cluster: cluster, former: former.Has(cluster), asked: asked}).run(ctx) })
			}
		}
		if err != nil || !c.request.Follow || !pace.Sleep(ctx, followInterval) {
			return err
		}
		request.Tail = nil
		if err := c.caller.Send(tunnel.Frame{Kind: tunnel.Alive}); err != nil {
			c.caller.Close()
		}
	}
}

// feed is one cluster's part of an answer. The gateway fills in the cluster's name, so that no agent can speak for another.
type feed struct {
	*call
	cluster string
	// former says that the cluster has no share any more, and may still run an old copy.
	former bool
	// asked is the request, updated with each line, so that a log which is resumed repeats nothing.
	asked tunnel.Request
	// missing says that the caller has been told that the cluster does not answer.
	missing bool
}

func (f *feed) run(ctx context.Context) {
	f.asked.Resume = map[string]time.Time{}
	for began := time.Now(); ; {
		err := f.tunnels.call(ctx, f.cluster, f.asked, f.relay)
		if f.asked.Tail != nil {
			// The tail has been sent. A retry must get every line since the start of the call.
			f.asked.Tail, f.asked.After = nil, began
		}
		if err != nil && ctx.Err() == nil && !f.missing {
			f.missing = true
			if f.former {
				err = fmt.Errorf("an old copy may still run there, since its removal is not confirmed: %w", err)
			}
			_ = f.caller.Send(tunnel.Encode(tunnel.Missed, tunnel.Gap{Cluster: f.cluster, Cause: text.Clip(err.Error(), text.MaxMessage)}))
		}
		if !f.asked.Follow || !pace.Sleep(ctx, followInterval) {
			return
		}
	}
}

func (f *feed) relay(agent *tunnel.Conn) error {
	for {
		frame, err := agent.Next()
		if err != nil {
			return errTunnelBroke
		}
		switch frame.Kind {
		case tunnel.End:
			if outcome, _ := tunnel.Decode[tunnel.Outcome](frame); outcome.Error != "" {
				return errors.New(outcome.Error)
			}
			return nil
		case tunnel.Listed:
			frame, err = amend(frame, func(pod *tunnel.Pod) { pod.Cluster = f.cluster })
		case tunnel.Found:
			frame, err = amend(frame, f.noteObject)
		case tunnel.Happened:
			frame, err = amend(frame, func(event *tunnel.Event) { event.Cluster = f.cluster })
		case tunnel.Missed:
			frame, err = amend(frame, func(gap *tunnel.Gap) { gap.Cluster = f.cluster })
		case tunnel.Logged:
			frame, err = amend(frame, f.noteLine)
		default:
			frame = tunnel.Frame{Kind: tunnel.Alive}
		}
		f.missing = false
		if err == nil {
			err = f.caller.Send(frame)
		}
		if err != nil {
			return err
		}
	}
}

func (f *feed) noteObject(object *tunnel.Object) {
	object.Cluster = f.cluster
	if object.Pod != nil {
		object.Pod.Cluster = f.cluster
	}
}

func (f *feed) noteLine(line *tunnel.Line) {
	line.Cluster = f.cluster
	if len(f.asked.Resume) > maxCursors {
		// Pods come and go, so the map would grow for ever. Clearing it may repeat lines, but loses none.
		clear(f.asked.Resume)
	}
	if f.asked.Follow && line.Time.After(f.asked.Resume[line.Source()]) {
		f.asked.Resume[text.Clip(line.Source(), maxSource)] = line.Time
	}
}

func amend[T tunnel.Message](frame tunnel.Frame, edit func(*T)) (tunnel.Frame, error) {
	message, err := tunnel.Decode[T](frame)
	edit(&message)
	return tunnel.Encode(frame.Kind, message), err
}
