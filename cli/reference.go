package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

// placedKinds names the kinds of kinds.Resource.
func placedKinds() (all []string) {
	for _, kind := range kinds.All() {
		all = append(all, kind.Name)
	}
	return all
}

// podKinds names the kinds that parseResource accepts.
func podKinds() []string {
	return append(slices.DeleteFunc(placedKinds(), func(kind string) bool { return kind == assignment.KindMonitor }), assignment.KindSession, assignment.KindWorkflowRun)
}

func allKinds() []string {
	return append(placedKinds(), assignment.KindSession, assignment.KindWorkflow, assignment.KindWorkflowRun)
}

// parseSingle reads the KIND/NAME of a kind that is on one cluster at most, and so is no kinds.Resource.
func parseSingle(reference string) (id v1alpha1.ResourceID, isSingle bool) {
	kind, name, _ := strings.Cut(reference, "/")
	kind = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group), "s")
	id.Name = name
	id.Kind = map[string]string{"session": assignment.KindSession, "workflow": assignment.KindWorkflow, "workflowrun": assignment.KindWorkflowRun, "run": assignment.KindWorkflowRun}[kind]
	return id, id.Kind != "" && name != "" && !strings.Contains(name, "/")
}

// parseReference reads the KIND/NAME of any kind. For an unknown one, it names those that the command accepts.
func parseReference(reference string, accepted []string) (v1alpha1.ResourceID, error) {
	if id, isSingle := parseSingle(reference); isSingle {
		return id, nil
	}
	kind, name, err := kinds.Parse(reference)
	if err != nil && name != "" {
		spelling, _, _ := strings.Cut(reference, "/")
		err = fmt.Errorf("unknown kind %q: use %s", spelling, strings.ToLower(oneOf(accepted)))
	}
	return v1alpha1.ResourceID{Kind: kind.Name, Name: name}, err
}

// parseResource reads the KIND/NAME of anything that has pods.
func parseResource(reference string) (v1alpha1.ResourceID, error) {
	id, err := parseReference(reference, podKinds())
	switch id.Kind {
	case assignment.KindWorkflow:
		err = errors.New("a Workflow has no pods of its own; name one of its runs, as workflowrun/NAME")
	case assignment.KindMonitor:
		err = errors.New("a Monitor counts pods and gives no way into them; name the resource that made them")
	}
	return id, err
}

// nameOf reads NAME or KIND/NAME, for a command that takes only one of parseSingle's kinds.
func nameOf(kind, reference string) (name string, fits bool) {
	if id, isSingle := parseSingle(reference); isSingle {
		return id.Name, id.Kind == kind
	}
	return reference, reference != "" && !strings.Contains(reference, "/")
}

func noSuchResource(id v1alpha1.ResourceID) error {
	if id.Namespace == "" {
		return fmt.Errorf("there is no %s", overview.Reference(id))
	}
	return fmt.Errorf("there is no %s in the namespace %s", overview.Reference(id), id.Namespace)
}
