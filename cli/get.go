package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/query"
	"nave.dev/nave/cli/internal/spokeapi"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// commonKinds are what Tab offers. Asking every spoke for its kinds would take too long.
var commonKinds = []string{"all", "configmaps", "cronjobs", "daemonsets", "deployments", "events", "ingresses", "jobs", "namespaces", "nodes",
	"persistentvolumeclaims", "pods", "services", "statefulsets"}

type getOptions struct {
	query.Query
	layout                   query.Layout
	cluster, clusterSelector string
	output                   *output

	gaps
	// served and found have what some cluster has the kind of, and what some cluster has an object of.
	served, found sets.Set[query.Wanted]
}

func getCommand(env *environment) *cobra.Command {
	o := &getOptions{served: sets.New[query.Wanted](), found: sets.New[query.Wanted]()}
	cmd := &cobra.Command{
		Use:   "get KIND [NAME]...",
		Short: "List objects of any kind on every cluster, as kubectl does on one",
		Long: "List objects of any kind on every cluster that you can reach, with the API server's own columns.\n" +
			"This asks the spokes. For the resources on the hub, use `nave status` or kubectl.",
		Example: "  nave get pods -A --field-selector status.phase=Pending\n  nave get nodes -o wide --cluster-selector tier=prod\n" +
			"  nave get deploy -o custom-columns=NAME:.metadata.name,IMAGE:..image\n  nave get events -w --cluster eu-1",
		Args:              o.check,
		PreRunE:           o.checkFlags,
		ValidArgsFunction: firstArgument(words(commonKinds...)),
		RunE:              env.onHub(func(ctx context.Context, hub *hubclient.Hub, _ []string) error { return o.run(ctx, env, hub) }),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.layout.Namespaces, "all-namespaces", "A", false, "cover every namespace, which needs the role nave-fleet-viewer")
	flags.StringVarP(&o.LabelSelector, "selector", "l", "", "only objects whose labels match this selector, such as tier=web")
	flags.StringVar(&o.FieldSelector, "field-selector", "", "only objects whose fields match this selector, such as status.phase=Pending")
	flags.BoolVarP(&o.Watch, "watch", "w", false, "keep printing objects as they change")
	o.output = addOutput(cmd, "", wide, "name", "custom-columns="+formatValue)
	flags.BoolVar(&o.layout.NoHeaders, "no-headers", false, "print no headings")
	flags.StringVar(&o.cluster, "cluster", "", "only on this cluster")
	flags.StringVar(&o.clusterSelector, "cluster-selector", "", "only on the clusters whose labels match this selector")
	return cmd
}

func (o *getOptions) check(_ *cobra.Command, args []string) (err error) {
	o.Wanted, err = query.ParseArguments(args)
	return err
}

func (o *getOptions) checkFlags(*cobra.Command, []string) error {
	if _, err := labels.Parse(o.clusterSelector); err != nil {
		return fmt.Errorf("--cluster-selector: %w", err)
	}
	if _, err := query.NewPrinter(io.Discard, o.output.format, o.layout); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	if o.cluster != "" && o.clusterSelector != "" {
		return errors.New("give either --cluster or --cluster-selector")
	}
	return o.Check()
}

func (o *getOptions) run(ctx context.Context, env *environment, hub *hubclient.Hub) error {
	spokes := spokeapi.New(hub, false)
	defer spokes.Close()
	clusters, err := spokes.Clusters(ctx, o.cluster, o.clusterSelector)
	switch {
	case err != nil:
		return err
	case len(clusters) == 0:
		return errNoClusters(hub, o.clusterSelector)
	case o.cluster != "":
		clusters = []string{o.cluster}
	}
	o.Namespace, o.Tables, o.layout.Endless = hub.Scope(o.layout.Namespaces), query.WantsTables(o.output.format), o.Watch
	for _, cluster := range clusters {
		o.layout.ClusterWidth = max(o.layout.ClusterWidth, len(cluster))
	}
	printer, err := query.NewPrinter(env.Out, o.output.format, o.layout)
	if err != nil {
		return err
	}
	configOf := func(cluster string) *rest.Config {
		return kube.WithPatience(spokes.Config(cluster), cmp.Or(hub.Config.Timeout, spokeapi.Patience))
	}
	err = o.Run(ctx, clusters, configOf, func(batch []query.Answer) error {
		err := printer.Print(slices.DeleteFunc(slices.Clone(batch), func(answer query.Answer) bool { return answer.Err != nil }))
		o.account(env, batch)
		return err
	})
	if ctx.Err() != nil {
		return exitCode(interruptedCode)
	}
	_, incomplete := o.incomplete()
	return cmp.Or(err, printer.Close(), incomplete, o.conclude(env, incomplete == nil))
}

// account notes what a batch has found, and warns of its failures. Clusters that fail alike share a line.
func (o *getOptions) account(env *environment, batch []query.Answer) {
	byCause := map[string][]string{}
	for _, answer := range batch {
		switch {
		case answer.Err != nil:
			cause := strings.TrimPrefix(spokeapi.Cause(answer.Err), answer.Cluster+": ")
			o.note(tunnel.Gap{Cluster: answer.Cluster, Cause: cause})
			byCause[cause] = append(byCause[cause], answer.Cluster)
		case answer.Len() > 0:
			o.found.Insert(answer.Wanted...)
			fallthrough
		default:
			o.served.Insert(answer.Wanted...)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		env.notef("warning: %s: %s", strings.Join(byCause[cause], ", "), cause)
	}
}

// conclude says what no cluster has. Only complete answers can tell.
func (o *getOptions) conclude(env *environment, complete bool) error {
	if !complete {
		return nil
	}
	var missing []string
	for _, wanted := range o.Wanted {
		switch {
		case !o.served.Has(wanted):
			return fmt.Errorf("no cluster has the kind %q; `nave proxy -- kubectl api-resources` lists a cluster's kinds, and `nave status` the hub's resources", wanted.Kind)
		case wanted.Name != "" && !o.found.Has(wanted):
			missing = append(missing, wanted.Kind+"/"+wanted.Name)
		}
	}
	where := ""
	if o.Namespace != "" {
		where = " (the namespace is " + o.Namespace + ")"
	}
	if len(missing) > 0 {
		return fmt.Errorf("no cluster has %s%s", text.List(missing, 10), where)
	}
	if len(o.found) == 0 {
		env.notef("Nothing was found%s.", where)
	}
	return nil
}
