package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/bundler"
)

type bundleOptions struct {
	request  bundler.Request
	selector string
	adopt    bool
	output   *output
}

func bundleCommand(env *environment) *cobra.Command {
	var o bundleOptions
	cmd := &cobra.Command{
		Use:   "bundle NAME -f FILE|DIR|-",
		Short: "Wrap manifests in a Bundle, and print it for kubectl apply",
		Long: `Wrap manifests in a Bundle, and print it for kubectl apply.
The command contacts no cluster and reads no kubeconfig. Secrets and large content are printed first, as separate objects
that the Bundle refers to.`,
		Example: `  helm template shop ./chart | nave bundle shop -f - | kubectl apply -f -
  nave bundle operator -f crds/ -f operator.yaml --cluster-scoped --cluster-selector tier=prod`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("give one name, and each file its own -f, as in `%s shop -f shop.yaml`", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("cluster-selector") && strings.TrimSpace(o.selector) == "" {
				return errors.New("--cluster-selector is empty: leave it out to place the bundle on every cluster")
			}
			o.request.Name, o.request.Stdin = args[0], env.In
			return o.run(cmd.Context(), env)
		},
	}
	flags := cmd.Flags()
	addFilenames(flags, &o.request.Sources)
	flags.StringVarP(&o.request.Namespace, "namespace", "n", "", "namespace of the Bundle (default: the namespace of its objects)")
	flags.BoolVar(&o.request.ClusterScoped, "cluster-scoped", false, "print a ClusterBundle, which can hold any kind in any namespace")
	flags.StringVar(&o.selector, "cluster-selector", "", "label selector of the clusters to run on (default: every cluster)")
	flags.BoolVar(&o.adopt, "adopt", false, "take over objects that already exist on a cluster")
	flags.BoolVar(&o.request.PostHooksWait, "post-hooks-wait", false, "run Helm's post hooks only once all other objects are healthy, as helm --wait does")
	o.output = addOutput(cmd, "yaml")
	return cmd
}

func addFilenames(flags *pflag.FlagSet, sources *[]string) {
	flags.StringArrayVarP(sources, "filename", "f", nil, "file or folder of manifests, or - for standard input; may be repeated")
}

func (o bundleOptions) run(ctx context.Context, env *environment) error {
	if len(o.request.Sources) == 0 {
		return errors.New("give the manifests with -f FILE, -f DIR or -f -")
	}
	if o.adopt {
		o.request.Spec.Adopt = v1alpha1.AdoptAlways
	}
	var err error
	o.request.Spec.Placement.ClusterSelector, err = bundler.ParseSelector(o.selector)
	if err != nil {
		return fmt.Errorf("--cluster-selector: %w", err)
	}
	result, err := abandonable(ctx, func() (bundler.Result, error) { return bundler.Build(o.request) })
	env.noteAll("note: ", result.Notes)
	env.noteAll("warning: ", result.Warnings)
	if err != nil {
		return err
	}
	documents, err := bundler.Formats[o.output.format](result.Documents)
	if err != nil {
		return fmt.Errorf("encode the bundle: %w", err)
	}
	if o.selector == "" {
		env.notef("note: with no --cluster-selector, %s is placed on every cluster, including those that join later", o.request.Name)
	}
	_, err = env.Out.Write(documents)
	return err
}
