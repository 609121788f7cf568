package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/cli/internal/bundler"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

func renderCommand(env *environment) *cobra.Command {
	var (
		files, labels, vars []string
		request             preview.RenderRequest
	)
	cmd := &cobra.Command{
		Use:   "render -f FILE|DIR|- --cluster NAME",
		Short: "Print the objects that a cluster would get, with no hub",
		Long: "Print the objects that a cluster with some name, labels and vars would get for the resources in a file. Sources are fetched\n" +
			"and rendered as the hub would, and no cluster is contacted. The input has to hold the ConfigMaps and Secrets that the resources\n" +
			"name, and may hold the SpokeCluster. Values that the hub would make up are printed as nave-unknown.",
		Example: "  nave render -f metrics.yaml --cluster eu-1 --label region=eu --var metrics-replicas=3",
		Args:    noArguments,
	}
	flags := cmd.Flags()
	addFilenames(flags, &files)
	flags.StringVar(&request.Cluster, "cluster", "", "name of the cluster")
	flags.StringSliceVar(&labels, "label", nil, "label of the cluster, as `KEY=VALUE`; may be repeated")
	flags.StringArrayVar(&vars, "var", nil, "var of the cluster, as `KEY=VALUE`; a value that is not JSON is text; may be repeated")
	flags.StringVar(&request.KubernetesVersion, "kube-version", "", "version of Kubernetes, for a chart's .Capabilities (default: that of nave's libraries)")
	flags.StringSliceVar(&request.APIs, "api-versions", nil, "APIs that the cluster has besides Kubernetes' own, for a chart's .Capabilities")
	output := addOutput(cmd, "yaml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if len(files) == 0 || request.Cluster == "" {
			return errors.New("give -f and --cluster, as in `nave render -f metrics.yaml --cluster eu-1`")
		}
		request.Namespace = cmp.Or(*env.flags.Namespace, metav1.NamespaceDefault)
		if request.Labels, err = pairs("label", labels, func(value string) string { return value }); err != nil {
			return err
		}
		if request.Vars, err = pairs("var", vars, asJSON); err != nil {
			return err
		}
		objects, err := env.readFiles(cmd.Context(), files, "nave render")
		if err != nil {
			return err
		}
		rendered, notes, err := preview.Render(cmd.Context(), objects, request)
		env.noteAll("note: ", notes)
		if err != nil || len(rendered) == 0 {
			return err
		}
		documents, err := bundler.Formats[output.format](rendered)
		if err == nil {
			_, err = env.Out.Write(documents)
		}
		return err
	}
	return cmd
}

func pairs[T any](flag string, given []string, read func(string) T) (map[string]T, error) {
	values := map[string]T{}
	for _, pair := range given {
		key, value, isPair := strings.Cut(pair, "=")
		if !isPair || key == "" {
			return nil, fmt.Errorf("--%s %q is not KEY=VALUE", flag, pair)
		}
		values[key] = read(value)
	}
	return values, nil
}

func asJSON(value string) json.RawMessage {
	if json.Valid([]byte(value)) {
		return json.RawMessage(value)
	}
	return text.JSON(value)
}

// readFiles reads the objects of a command's -f, and prints what there is to note about them.
func (e *environment) readFiles(ctx context.Context, files []string, command string) ([]manifest.Object, error) {
	return abandonable(ctx, func() ([]manifest.Object, error) {
		objects, notes, warnings, err := bundler.Read(files, e.In, command)
		e.noteAll("note: ", notes)
		e.noteAll("warning: ", warnings)
		return objects, err
	})
}
