package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/decide/kinds"
)

type rolloutStatusOptions struct {
	files   []string
	watch   bool
	until   string
	goal    resource.Goal
	timeout timeout
	output  *output
}

func rolloutStatusCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status (KIND/NAME | -f FILE|DIR|-)",
		Short: "Follow a rollout, stage by stage, until it is done",
		Long: "Follow the rollout of a resource, or of all that a file or a folder holds. The exit code is 0 once each is Ready, and 1 if one\n" +
			"is Stalled or the timeout passes. With -o json, the field result tells those two apart, as Failed and TimedOut.",
		Example: "  nave rollout status app/shop --timeout 10m\n  nave rollout status app/shop --watch=false\n" +
			"  nave rollout status -f fleet/ --until approval --tolerate-silent 2 -o json",
	}
	var o rolloutStatusOptions
	flags := cmd.Flags()
	addFilenames(flags, &o.files)
	flags.BoolVarP(&o.watch, "watch", "w", true, "keep showing changes until the rollout is done")
	flags.StringVar(&o.until, "until", "ready", "what to wait for: ready, or approval to succeed also at a stage that waits for one")
	flags.IntVar(&o.goal.TolerateSilent, "tolerate-silent", 0, "succeed although up to this `number` of a resource's clusters are silent")
	o.timeout.add(flags, "the rollout")
	o.output = addOutput(cmd, "")
	onResource(env, cmd, func(ctx context.Context, r resource.Handle) error { return o.await(ctx, env, r) })
	oneResource, onOne := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(o.files) == 0:
			return oneResource(cmd, args)
		case len(args) > 0:
			return errors.New("give either KIND/NAME or -f")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case o.until != "ready" && o.until != "approval":
			return fmt.Errorf("--until %q is unknown: use ready or approval", o.until)
		case o.goal.TolerateSilent < 0:
			return errors.New("--tolerate-silent cannot be negative")
		case len(args) > 0:
			return onOne(cmd, args)
		}
		handles, err := o.handles(cmd.Context(), env)
		if err != nil {
			return err
		}
		return o.await(cmd.Context(), env, handles...)
	}
	return cmd
}

// handles names the resources of the files that have rollouts.
func (o *rolloutStatusOptions) handles(ctx context.Context, env *environment) (handles []resource.Handle, _ error) {
	objects, err := env.readFiles(ctx, o.files, "nave rollout status")
	if err != nil {
		return nil, err
	}
	hub, err := env.hub(ctx)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		handle := resource.Handle{Hub: hub, ID: hubclient.ID(object.GetKind(), cmp.Or(object.GetNamespace(), hub.Namespace), object.GetName())}
		if object.GetAPIVersion() == v1alpha1.GroupVersion.String() && slices.Contains(kinds.WithRevisions, object.GetKind()) && !slices.Contains(handles, handle) {
			handles = append(handles, handle)
		}
	}
	if len(handles) == 0 {
		return nil, fmt.Errorf("the input has no %s, so there is no rollout to wait for", oneOf(kinds.WithRevisions))
	}
	return handles, nil
}

// await prints progress on standard error if standard output is for a document.
func (o *rolloutStatusOptions) await(ctx context.Context, env *environment, handles ...resource.Handle) error {
	ctx, cancel := o.timeout.bound(ctx)
	defer cancel()
	say := env.sayf
	if o.output.format != "" {
		say = env.notef
	}
	o.goal.Once, o.goal.UntilApproval = !o.watch, o.until == "approval"
	awaited, err := resource.Await(ctx, handles, o.goal, func(h resource.Handle, lines, notes []string) {
		env.noteAll("", notes)
		for _, line := range lines {
			if len(handles) > 1 {
				line = h.String() + ": " + line
			}
			say("%s", line)
		}
	})
	if err != nil {
		return err
	}
	return cmp.Or(o.output.print(env, awaited), awaited.Err(o.timeout))
}
