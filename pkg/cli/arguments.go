package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/pkg/kinds"
)

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; see `%s --help`", args[0], cmd.CommandPath())
	}
	return nil
}

// oneName accepts exactly one argument, the name of a cluster.
func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give the name of one cluster, as in `%s eu-1`", cmd.CommandPath())
	}
	return checkClusterName(args[0])
}

func oneResource(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one KIND/NAME, as in `%s app/shop`", cmd.CommandPath())
	}
	return nil
}

// resourceOrAll accepts one KIND/NAME, or none for a list, which alone can cover every namespace.
func resourceOrAll(cmd *cobra.Command, args []string, everywhere bool) error {
	switch {
	case len(args) == 0:
		return nil
	case everywhere:
		return errors.New("-A is for the whole list; give one resource's namespace with -n")
	}
	return oneResource(cmd, args)
}

// parseSingle reads the KIND/NAME of a kind that is on one cluster at most, and so is no kinds.Resource.
func parseSingle(reference string) (id v1alpha1.ResourceID, isSingle bool) {
	kind, name, _ := strings.Cut(reference, "/")
	kind = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group), "s")
	id.Name = name
	id.Kind = map[string]string{"session": wire.KindSession, "workflow": wire.KindWorkflow, "workflowrun": wire.KindWorkflowRun, "run": wire.KindWorkflowRun}[kind]
	return id, id.Kind != "" && name != "" && !strings.Contains(name, "/")
}

// nameOf reads NAME or KIND/NAME, for a command that takes only one of parseSingle's kinds.
func nameOf(kind, reference string) (name string, fits bool) {
	if id, isSingle := parseSingle(reference); isSingle {
		return id.Name, id.Kind == kind
	}
	return reference, reference != "" && !strings.Contains(reference, "/")
}

// parseReference reads the KIND/NAME of any kind.
func parseReference(reference string) (v1alpha1.ResourceID, error) {
	if id, isSingle := parseSingle(reference); isSingle {
		return id, nil
	}
	kind, name, err := kinds.Parse(reference)
	return v1alpha1.ResourceID{Kind: kind.Name, Name: name}, err
}

// parseResource reads the KIND/NAME of anything that has pods.
func parseResource(reference string) (v1alpha1.ResourceID, error) {
	id, err := parseReference(reference)
	switch id.Kind {
	case wire.KindWorkflow:
		err = errors.New("a Workflow has no pods of its own; name one of its runs, as workflowrun/NAME")
	case wire.KindMonitor:
		err = errors.New("a Monitor counts pods and gives no way into them; name the resource that made them")
	}
	return id, err
}

// placedKinds names the kinds of kinds.Resource.
func placedKinds() (all []string) {
	for _, kind := range kinds.All() {
		all = append(all, kind.Name)
	}
	return all
}

// podKinds names the kinds that parseResource accepts.
func podKinds() []string {
	return append(slices.DeleteFunc(placedKinds(), func(kind string) bool { return kind == wire.KindMonitor }), wire.KindSession, wire.KindWorkflowRun)
}
