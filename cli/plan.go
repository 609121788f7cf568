package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/bundler"
	"nave.dev/nave/cli/internal/dryrun"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/manifest"
)

type planOptions struct {
	files  []string
	drain  string
	all    bool
	output format
}

func planCommand(env *environment) *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan (-f FILE|DIR|- | --drain CLUSTER)",
		Short: "Preview what applying a file, or draining a cluster, would do",
		Long: "Show the clusters, replicas, objects and stages that a change would touch. Nothing is changed.\n" +
			"The exit code is 0 if there would be no change, 1 if there would, and 2 on an error.",
		Example:     "  nave plan -f shop.yaml\n  nave bundle ingress -f manifests/ | nave plan -f -\n  nave plan --drain eu-1",
		Annotations: map[string]string{exitsLikeDiff: "true"},
		Args:        noArguments,
		RunE:        func(cmd *cobra.Command, _ []string) error { return options.run(cmd.Context(), env) },
	}
	addFilenames(cmd.Flags(), &options.files)
	cmd.Flags().StringVar(&options.drain, "drain", "", "preview the drain of this `cluster`")
	cmd.Flags().BoolVar(&options.all, "all", false, "with --drain, preview a drain that removes the add-ons too")
	options.output.add(cmd.Flags())
	return cmd
}

func (o planOptions) run(ctx context.Context, env *environment) error {
	if (len(o.files) == 0) == (o.drain == "") {
		return errors.New("give either -f or --drain, as in `nave plan -f shop.yaml`")
	}
	if o.all && o.drain == "" {
		return errors.New("--all goes with --drain, as in `nave plan --drain eu-1 --all`")
	}
	makePlan := o.planFiles
	if o.drain != "" {
		makePlan = o.planDrain
	}
	plan, err := makePlan(ctx, env)
	if err != nil {
		return err
	}
	if err := o.output.print(env.Out, plan); err != nil || !plan.Changes {
		return err
	}
	return exitError{code: 1}
}

func (o planOptions) planDrain(ctx context.Context, env *environment) (preview.Plan, error) {
	hub, err := env.hub(ctx)
	if err != nil {
		return preview.Plan{}, err
	}
	fleet, err := preview.Load(ctx, hub, time.Now())
	if err != nil {
		return preview.Plan{}, err
	}
	if !fleet.Has(o.drain) {
		return preview.Plan{}, noSuchCluster(o.drain)
	}
	return fleet.PlanDrain(ctx, o.drain, o.all)
}

func (o planOptions) planFiles(ctx context.Context, env *environment) (preview.Plan, error) {
	objects, err := abandonable(ctx, func() ([]manifest.Object, error) {
		objects, notes, warnings, err := bundler.Read(o.files, env.In, "nave plan")
		env.remark(notes, warnings)
		return objects, err
	})
	if err != nil {
		return preview.Plan{}, err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return preview.Plan{}, err
	}
	applier := dryrun.Applier{Hub: hub, Insist: *env.flags.Namespace != ""}
	if applier.Namespace, err = env.namespace(); err != nil {
		return preview.Plan{}, err
	}
	applied, warnings, err := applier.ApplyAll(ctx, objects)
	env.remark(nil, warnings)
	if err != nil {
		return preview.Plan{}, err
	}
	fleet, err := preview.Load(ctx, hub, time.Now())
	if err != nil {
		return preview.Plan{}, err
	}
	return fleet.PlanApply(ctx, applied)
}
