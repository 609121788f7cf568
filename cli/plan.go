package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/dryrun"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/manifest"
)

type planOptions struct {
	files []string
	drain string
	all   bool
}

func planCommand(env *environment) *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan (-f FILE|DIR|- | --drain CLUSTER)",
		Short: "Preview what applying a file, or draining a cluster, would do",
		Long: "Show the clusters, replicas, objects and stages that a change would affect. Nothing is changed.\n" +
			"A source is fetched from this machine, with the login that the hub would use.\n" +
			"The role edit in the file's namespaces is enough for -f.\n" +
			"The exit code is 0 if there would be no change, 1 if there would, and 2 on an error, such as content that cannot be fetched or rendered.",
		Example:     "  nave plan -f shop.yaml\n  nave bundle ingress -f manifests/ | nave plan -f -\n  nave plan -f fleet/ -o markdown\n  nave plan --drain eu-1",
		Annotations: map[string]string{exitsLikeDiff: "true"},
		Args:        noArguments,
	}
	addFilenames(cmd.Flags(), &o.files)
	cmd.Flags().StringVar(&o.drain, "drain", "", "preview the drain of this `cluster`")
	cmd.Flags().BoolVar(&o.all, "all", false, "with --drain, preview a drain that removes the add-ons too")
	output := addOutput(cmd, "", "markdown")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan, err := o.plan(cmd.Context(), env)
		if err != nil {
			return err
		}
		if output.format == "markdown" {
			_, err = io.WriteString(env.Out, plan.Markdown())
		} else {
			err = output.print(env, plan)
		}
		switch {
		case err == nil && plan.Faulty():
			return exitCode(2)
		case err == nil && plan.Changes:
			return exitCode(1)
		}
		return err
	}
	return cmd
}

func (o planOptions) plan(ctx context.Context, env *environment) (plan preview.Plan, err error) {
	var objects []manifest.Object
	switch {
	case (len(o.files) == 0) == (o.drain == ""):
		err = errors.New("give either -f or --drain, as in `nave plan -f shop.yaml`")
	case o.all && o.drain == "":
		err = errors.New("--all goes with --drain, as in `nave plan --drain eu-1 --all`")
	case o.drain == "":
		objects, err = env.readFiles(ctx, o.files, "nave plan")
	}
	if err != nil {
		return plan, err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return plan, err
	}
	applied, warnings, err := dryrun.Applier{Hub: hub, Namespace: hub.Namespace, EnforceNamespace: *env.flags.Namespace != ""}.ApplyAll(ctx, objects)
	env.noteAll("warning: ", warnings)
	if err != nil {
		return plan, err
	}
	switch fleet, err := preview.Load(ctx, hub, time.Now(), preview.Namespaces(applied)...); {
	case err != nil:
		return plan, err
	case o.drain == "":
		return fleet.PlanApply(ctx, applied)
	default:
		return fleet.PlanDrain(ctx, o.drain, o.all)
	}
}
