package workers

import (
	"errors"
	"fmt"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

func poolPayload(t *testing.T, podSpec string) assignment.Content {
	t.Helper()
	inline := fmt.Sprintf(`{"spec":{"content":"1"},"objects":[{"apiVersion":"v1","kind":"PodTemplate","template":{"spec":%s}}]}`, podSpec)
	payload, err := assignment.Encoded{Payload: v1alpha1.Payload{Format: assignment.Format, Inline: inline}}.Open()
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestATemplateWithAFieldThatTheAgentLacksIsRefusedBeforeItReplacesTheLast(t *testing.T) {
	for podSpec, want := range map[string]error{
		`{"containers":[{"name":"main","image":"shell:1"}]}`:                nil,
		`{"containers":[{"name":"main","image":"shell:1"}],"novelty":true}`: assignment.ErrTooNew,
	} {
		if err := acceptPool(poolPayload(t, podSpec)); !errors.Is(err, want) {
			t.Errorf("%s: want the error %v, got %v", podSpec, want, err)
		}
	}
}

func TestOnlyTheHubsHashOutdatesAWorker(t *testing.T) {
	template, _, err := splitTemplate(poolPayload(t, `{"containers":[{"name":"main","image":"shell:1"}]}`).Objects)
	if err != nil {
		t.Fatal(err)
	}
	pod := newWorker(poolID("team", "shells"), template, "1", assignment.NewWorker{})
	// As another version of the agent, or of Kubernetes, might have made it.
	pod.Spec.Containers[0].TerminationMessagePath, pod.Annotations["novelty"] = "/other", "true"
	for content, retired := range map[string]int{"1": 0, "2": 1} {
		if p := replenish(demand{template: content, minIdle: 1, maxWorkers: 2}, []*worker{workerOf(pod)}, now); len(p.retire) != retired {
			t.Errorf("with the content %s, want %d retired, got %+v", content, retired, p)
		}
	}
}
