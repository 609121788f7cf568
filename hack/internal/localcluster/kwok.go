package localcluster

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/utils/clock"
	nodestages "sigs.k8s.io/kwok/kustomize/stage/node/fast"
	podstages "sigs.k8s.io/kwok/kustomize/stage/pod/fast"
	"sigs.k8s.io/kwok/pkg/apis/internalversion"
	kwokv1alpha1 "sigs.k8s.io/kwok/pkg/apis/v1alpha1"
	"sigs.k8s.io/kwok/pkg/kwok/controllers"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/internal/kubeconfig"
	"nave.dev/nave/hack/internal/process"
)

// ManualLabel keeps kwok from writing the status of a pod or a node on which it is "true".
const ManualLabel = "testbed.nave.dev/manual"

const kwokRole process.Role = "kwok"

func init() { kwokRole.Serve(runKwok) }

// runKwok plays the kubelet of every node. It renews no node leases, so an idle cluster sees no writes from it.
func runKwok([]string) error {
	client, err := kubeconfig.Client(kubeconfigFile(kwok))
	if err != nil {
		return err
	}
	stages, err := fastStages()
	if err != nil {
		return err
	}
	controller, err := controllers.NewController(controllers.Config{
		Clock:                     clock.RealClock{},
		TypedClient:               client,
		RESTClient:                client.RESTClient(),
		ManageAllNodes:            true,
		CIDR:                      "10.244.0.1/16",
		NodeIP:                    "192.0.2.254",
		LocalStages:               stages,
		PodPlayStageParallelism:   4,
		NodePlayStageParallelism:  1,
		PodsOnNodeSyncParallelism: 1,
	})
	if err != nil {
		return err
	}
	if err := controller.Start(context.Background()); err != nil {
		return err
	}
	select {}
}

// fastStages returns kwok's stages without delays, changed to spare what carries ManualLabel. Deletion still applies
// to such a pod, which would otherwise be terminating for ever.
func fastStages() (map[internalversion.StageResourceRef][]*internalversion.Stage, error) {
	notManual := internalversion.MatchExpression{JQ: &internalversion.SelectorJQ{
		Key:      fmt.Sprintf(".metadata.labels[%q]", ManualLabel),
		Operator: internalversion.SelectorOpNotIn,
		Values:   []string{"true"},
	}}
	stages := map[internalversion.StageResourceRef][]*internalversion.Stage{}
	for _, source := range []string{
		nodestages.DefaultNodeInit, podstages.DefaultPodReady, podstages.DefaultPodComplete, podstages.DefaultPodDelete,
	} {
		stage, err := parseStage(source)
		if err != nil {
			return nil, err
		}
		if source != podstages.DefaultPodDelete {
			stage.Spec.Selector.MatchExpressions = append(stage.Spec.Selector.MatchExpressions, notManual)
		}
		stages[stage.Spec.ResourceRef] = append(stages[stage.Spec.ResourceRef], stage)
	}
	stage, err := completeSteps()
	if err != nil {
		return nil, err
	}
	stage.Spec.Selector.MatchExpressions = append(stage.Spec.Selector.MatchExpressions, notManual)
	stages[stage.Spec.ResourceRef] = append(stages[stage.Spec.ResourceRef], stage)
	return stages, nil
}

// completeSteps is the stage that completes a Job's pods, for the pods of a run's steps.
func completeSteps() (*internalversion.Stage, error) {
	stage, err := parseStage(podstages.DefaultPodComplete)
	if err != nil {
		return nil, err
	}
	stage.Name = "step-complete"
	for _, match := range stage.Spec.Selector.MatchExpressions {
		if strings.Contains(match.JQ.Key, "ownerReferences") {
			*match.JQ = internalversion.SelectorJQ{Key: fmt.Sprintf(".metadata.labels[%q]", v1alpha1.LabelStep), Operator: internalversion.SelectorOpExists}
		}
	}
	return stage, nil
}

func parseStage(source string) (*internalversion.Stage, error) {
	var stage kwokv1alpha1.Stage
	if err := yaml.Unmarshal([]byte(source), &stage); err != nil {
		return nil, fmt.Errorf("parse a stage: %w", err)
	}
	return internalversion.ConvertToInternalStage(&stage)
}
