package workload

import (
	"context"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/soak/internal/referee"
	"nave.dev/nave/pkg/assignment"
)

// keptOneOffs bounds the Sessions, and the runs, that exist at once. The oldest is deleted, finished or not.
const keptOneOffs = 4

var steps = []string{"fetch", "build", "lint", "tell"}

func (u *User) workflow(*slot) (string, referee.Intent) {
	image := "container: {image: 'step:" + u.version() + "'}"
	return flow.Workflow("{}", []string{
		flow.Component(steps[0], image), flow.Component(steps[1], image, "dependsOn: [fetch]"), flow.Component(steps[2], image, "dependsOn: [fetch]"),
	}, flow.List("finally", flow.Component(steps[3], image)), "maxConcurrentRuns: 2"), referee.Intent{}
}

func (u *User) pool(s *slot) (string, referee.Intent) {
	version := u.version()
	// With room to spare it always has an idle worker, which is the proof of its version.
	return flow.Pool(pinned(u.fleet.Spokes()), 1+s.random.IntN(2), 5*keptOneOffs, flow.Pods("shell:"+version)),
		referee.Intent{Clusters: u.fleet.Spokes(), Objects: []referee.Object{{Kind: referee.KindWorker, Name: "shells", Version: version}}}
}

// openSessions opens two at once, which then contend for workers.
func (u *User) openSessions(ctx context.Context) error {
	for range 2 {
		intent, ttl := referee.Intent{ID: u.newOneOff(assignment.KindSession), Expires: u.random.IntN(3) == 0}, "ttl: 24h"
		if intent.Expires {
			ttl = "ttl: 3s"
		}
		if err := u.apply(ctx, flow.Session(intent.ID.Name, ttl, "pendingTimeout: 24h"), intent); err != nil {
			return err
		}
	}
	return u.endOneOffs(ctx, assignment.KindSession, keptOneOffs)
}

func (u *User) startRun(ctx context.Context) error {
	if err := u.applyRun(ctx); err != nil {
		return err
	}
	return u.endOneOffs(ctx, assignment.KindWorkflowRun, keptOneOffs)
}

func (u *User) applyRun(ctx context.Context, spec ...string) error {
	intent := referee.Intent{ID: u.newOneOff(assignment.KindWorkflowRun)}
	for _, step := range steps {
		intent.Objects = append(intent.Objects, referee.Object{Kind: referee.KindStep, Name: intent.ID.Name + "/" + step})
	}
	return u.apply(ctx, flow.Run(intent.ID.Name, spec...), intent)
}

func (u *User) newOneOff(kind string) v1alpha1.ResourceID {
	id := v1alpha1.ResourceID{Kind: kind, Namespace: namespace, Name: u.version()}
	u.oneOffs[kind] = append(u.oneOffs[kind], id)
	return id
}

func (u *User) endOneOffs(ctx context.Context, kind string, keep int) error {
	for ; len(u.oneOffs[kind]) > keep; u.oneOffs[kind] = u.oneOffs[kind][1:] {
		if err := u.delete(ctx, u.oneOffs[kind][0]); err != nil {
			return err
		}
	}
	return nil
}
