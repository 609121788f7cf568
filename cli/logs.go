package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

type logsOptions struct {
	target
	tail       int64
	since      time.Duration
	timestamps bool
}

func logsCommand(env *environment) *cobra.Command {
	var options logsOptions
	cmd := &cobra.Command{
		Use:               "logs KIND/NAME",
		Short:             "Print the logs of a resource's pods, merged across clusters",
		Example:           "  nave logs app/shop --component web --tail 20\n  nave logs app/shop -f",
		Args:              oneResource,
		ValidArgsFunction: firstArgument(live(env, references(podKinds()...))),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.complete(); err != nil {
				return err
			}
			if err := options.open(cmd.Context(), env, args[0]); err != nil {
				return err
			}
			return options.print(cmd.Context())
		},
	}
	flags := cmd.Flags()
	options.addFlags(flags)
	options.addContainerFlag(flags, "only this container")
	flags.BoolVarP(&options.request.Follow, "follow", "f", false, "keep printing, also of pods and clusters that come later")
	flags.BoolVarP(&options.request.Previous, "previous", "p", false, "the logs from before each container's last restart")
	flags.Int64Var(&options.tail, "tail", -1, "how many of each container's latest lines to start with; -1 is all")
	flags.DurationVar(&options.since, "since", 0, "only lines newer than this, such as 10m")
	flags.BoolVar(&options.timestamps, "timestamps", false, "print each line's time")
	return cmd
}

func (o *logsOptions) complete() error {
	switch {
	case o.request.Follow && o.request.Previous:
		return errors.New("--previous has nothing to follow; leave one out")
	case o.since < 0 || o.tail < -1:
		return errors.New("--since and --tail cannot be negative")
	}
	if o.request.Verb = tunnel.Logs; o.tail >= 0 {
		o.request.Tail = &o.tail
	}
	if o.since > 0 {
		o.request.After = time.Now().Add(-o.since)
	}
	return nil
}

func (o *logsOptions) print(ctx context.Context) error {
	line, err := o.view(ctx)
	if err != nil {
		return err
	}
	printed := false
	o.gaps.repeat = o.request.Follow
	err = remote.Gather(ctx, line, o.request, tunnel.Logged, func(line tunnel.Line) error {
		printed = true
		_, err := fmt.Fprintln(o.env.Out, o.format(line))
		return err
	}, o.gaps.add)
	switch {
	case ctx.Err() != nil:
		return exitError{code: interruptedCode}
	case err != nil:
		return err
	case !printed && o.gaps.err() == nil:
		o.env.notef("No lines. `nave pods %s` lists its pods.", names.Arguments(o.request.Resource))
	}
	return o.gaps.err()
}

// format spells out every control character but the tab, so that no line can pass for another pod's.
func (o *logsOptions) format(line tunnel.Line) string {
	prefix := "[" + strings.TrimSuffix(line.Cluster+"/"+line.Pod+"/"+line.Container, "/")
	prefix = strings.TrimSpace(prefix+" "+line.Step) + "] "
	if o.timestamps {
		prefix += line.Time.UTC().Format(time.RFC3339Nano) + " "
	}
	return text.EscapeButTabs(prefix + line.Text)
}
