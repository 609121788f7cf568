package apps_test

import (
	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

const canaryStage = "{name: canary, clusterSelector: {matchLabels: {tier: canary}}}"

// shop returns an App on every cluster, whose Deployment is shop-web.
func shop(template string, rollout ...string) string {
	return flow.App("shop", "{}", "rollout: "+flow.Map(rollout...), flow.Components(flow.Component("web", template)))
}

// images returns what shop-web runs on each cluster.
func images(s rig.Scene) (all []string) {
	s.T.Helper()
	for _, spoke := range fleet.Spokes() {
		all = append(all, rig.Get[appsv1.Deployment](s.On(spoke), "shop-web").Spec.Template.Spec.Containers[0].Image)
	}
	return all
}

func awaitImages(s rig.Scene, want ...string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error { return rig.Equal(want, images(s)) })
}

// awaitStage waits until a stage of the App shop is in a phase.
func awaitStage(s rig.Scene, index int, phase v1alpha1.StagePhase) {
	s.T.Helper()
	rig.Await(s, "shop", func(app *v1alpha1.App) error {
		rollout := app.Status.Rollout
		return rig.Expect(app.Status.ObservedGeneration == app.Generation && rollout != nil && len(rollout.Stages) > index &&
			rollout.Stages[index].Phase == phase, "want stage %d to be %s, got %+v", index, phase, rollout)
	})
}
