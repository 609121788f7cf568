package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
)

type scaleOptions struct {
	component string
	replicas  int32
}

func scaleCommand(env *environment) *cobra.Command {
	var options scaleOptions
	cmd := &cobra.Command{
		Use:     "scale app/NAME --replicas N",
		Short:   "Set the replicas of an App's component",
		Long:    "Set the replicas of an App's component in its spec. That makes no revision, and takes effect at once.",
		Example: "  nave scale app/shop --component web --replicas 6",

		ValidArgsFunction: firstArgument(live(env, references(assignment.KindApp))),
	}
	cmd.Flags().StringVar(&options.component, "component", "", "component to scale; needed if the App has more than one")
	cmd.Flags().Int32Var(&options.replicas, "replicas", 0, "replicas for each cluster, or for the fleet if the App divides them")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("replicas") || options.replicas < 0 {
			return errors.New("give --replicas, with a number that is 0 or more")
		}
		return nil
	}
	return onSubject(env, cmd, func(ctx context.Context, s subject) error {
		return kube.RetryOnConflict(busyBackoff, func() error { return options.run(ctx, s) })
	})
}

func (o scaleOptions) run(ctx context.Context, s subject) error {
	resource, err := s.get(ctx)
	if err != nil {
		return err
	}
	app, is := resource.Object().(*v1alpha1.App)
	if !is {
		return fmt.Errorf("cannot scale %s: only an App has components", s)
	}
	i, err := scalableComponent(app, o.component)
	if err != nil {
		return fmt.Errorf("cannot scale %s: %w", s, err)
	}
	// A merge patch would rewrite the whole list. The version makes sure that the index still means this component.
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},`+
		`{"op":"add","path":"/spec/components/%d/replicas","value":%d}]`, app.ResourceVersion, i, o.replicas)
	if err := s.hub.Patch(ctx, s.blank(), client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("scale %s: %w", s, err)
	}
	component, where := app.Spec.Components[i], "across its clusters"
	if mode := app.Spec.Placement.ReplicaMode; component.PerCluster || mode == "" || mode == v1alpha1.ReplicaModeDuplicate {
		where = "on each cluster"
	}
	s.env.sayf("%s of %s is scaled to %d %s.", component.Name, s, o.replicas, where)
	return nil
}

func scalableComponent(app *v1alpha1.App, name string) (int, error) {
	if name == "" && len(app.Spec.Components) == 1 {
		name = app.Spec.Components[0].Name
	}
	i, err := componentIndex(app, name)
	switch {
	case err != nil:
		return 0, err
	case app.Spec.Components[i].Type == v1alpha1.ComponentJob:
		return 0, fmt.Errorf("%s is a Job, which has no replicas", name)
	case app.Spec.Components[i].Autoscaling != nil:
		return 0, fmt.Errorf("%s has an autoscaler; change its autoscaling.minReplicas and maxReplicas instead", name)
	}
	return i, nil
}

func componentIndex(app *v1alpha1.App, name string) (int, error) {
	var known []string
	for _, component := range app.Spec.Components {
		known = append(known, component.Name)
	}
	i := slices.Index(known, name)
	switch {
	case len(known) == 0:
		return 0, errors.New("its components cannot be read; its Stalled condition says why")
	case name == "":
		return 0, fmt.Errorf("pass --component with one of %s", strings.Join(known, ", "))
	case i < 0:
		return 0, fmt.Errorf("it has no component %q; choose from %s", name, strings.Join(known, ", "))
	}
	return i, nil
}
