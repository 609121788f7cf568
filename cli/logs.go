package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

type logsOptions struct {
	*targetFlags
	tail       int64
	since      time.Duration
	timestamps bool
}

func logsCommand(env *environment) *cobra.Command {
	var o logsOptions
	cmd := &cobra.Command{
		Use:               "logs KIND/NAME",
		Short:             "Print the logs of a resource's pods, merged across clusters",
		Example:           "  nave logs app/shop --component web --tail 20\n  nave logs app/shop -f",
		Args:              oneResource,
		ValidArgsFunction: completeResource(env, podKinds...),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), env, args[0]) },
	}
	o.targetFlags = addTargetFlags(cmd, "only this container")
	flags := cmd.Flags()
	flags.BoolVarP(&o.request.Follow, "follow", "f", false, "keep printing, including the logs of pods and clusters that appear later")
	flags.BoolVarP(&o.request.Previous, "previous", "p", false, "print the logs from before each container's last restart")
	flags.Int64Var(&o.tail, "tail", -1, "number of recent lines to start with, for each container; -1 is all")
	flags.DurationVar(&o.since, "since", 0, "only lines newer than this, such as 10m")
	flags.BoolVar(&o.timestamps, "timestamps", false, "print each line's time")
	return cmd
}

func (o *logsOptions) run(ctx context.Context, env *environment, reference string) error {
	switch {
	case o.request.Follow && o.request.Previous:
		return errors.New("--previous has nothing to follow; leave one out")
	case o.since < 0 || o.tail < -1:
		return errors.New("--since and --tail cannot be negative")
	}
	if o.tail >= 0 {
		o.request.Tail = &o.tail
	}
	if o.since > 0 {
		o.request.After = time.Now().Add(-o.since)
	}
	target, err := o.open(ctx, env, reference)
	if err != nil {
		return err
	}
	printed := false
	err = target.Logs(ctx, func(line tunnel.Line) error {
		printed = true
		_, err := fmt.Fprintln(env.Out, o.format(line))
		return err
	})
	if ctx.Err() != nil {
		return exitCode(interruptedCode)
	}
	if _, incomplete := o.incomplete(); err != nil || incomplete != nil || printed {
		return cmp.Or(err, incomplete)
	}
	env.notef("No lines. `nave pods %s` lists its pods.", names.Arguments(o.request.Resource))
	return nil
}

// format escapes every control character but the tab, so that no pod can forge a line of another pod.
func (o *logsOptions) format(line tunnel.Line) string {
	prefix := "[" + strings.TrimSuffix(line.Cluster+"/"+line.Pod+"/"+line.Container, "/")
	prefix = strings.TrimSpace(prefix+" "+line.Step) + "] "
	if o.timestamps {
		prefix += line.Time.UTC().Format(time.RFC3339Nano) + " "
	}
	return text.EscapeButTabs(prefix + line.Text)
}
