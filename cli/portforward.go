package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/portforward"

	"nave.dev/nave/cli/internal/spokeapi"
)

func portForwardCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "port-forward KIND/NAME [LOCAL:]PORT...",
		Short: "Forward local ports to one of a resource's pods",
		Long: "Forward local ports to one of a resource's running pods, until you press Ctrl-C.\n" +
			"PORT is the number of a port of the pod. With :PORT, nave picks a free local port.",
		Example:           "  nave port-forward app/shop 8080:80 --component web\n  nave port-forward bundle/grafana :3000 --cluster eu-1",
		ValidArgsFunction: completeResource(env, podKinds...),
	}
	selected := addTargetFlags(cmd, "")
	addresses := cmd.Flags().StringSlice("address", []string{"localhost"}, "local addresses to listen on")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) < 2 {
			return errors.New("give one KIND/NAME and a port, as in `nave port-forward app/shop 8080:80`")
		}
		if _, err := parsePodOwner(args[0]); err != nil {
			return fmt.Errorf("%w; for an object of a spoke, use `nave proxy --cluster NAME -- kubectl port-forward %s`", err, strings.Join(args, " "))
		}
		if _, err := portforward.NewOnAddressesForStreaming(nil, *addresses, args[1:], nil, nil, nil, nil); err != nil {
			return fmt.Errorf("give ports as numbers, such as 8080:80, and addresses as IP addresses or localhost: %w", err)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		target, err := selected.open(ctx, env, args[0])
		if err != nil {
			return err
		}
		pod, err := target.ChoosePod(ctx)
		if err != nil {
			return err
		}
		spokes := spokeapi.New(target.Hub, false)
		defer spokes.Close()
		dialer, err := spokes.PortDialer(ctx, pod)
		if err != nil {
			return err
		}
		// That is the library's only way to tell of a connection that the pod has refused.
		utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{func(_ context.Context, err error, message string, _ ...any) {
			env.notef("warning: %s: %v", message, err)
		}}
		forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, dialer, *addresses, args[1:], nil, env.Out, env.ErrOut)
		if err == nil {
			err = forwarder.ForwardPorts()
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%s on %s: %w", pod.Name, pod.Cluster, err)
		}
		return nil
	}
	return cmd
}
