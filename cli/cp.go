package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func cpCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "cp (KIND/NAME:PATH LOCAL | LOCAL KIND/NAME:PATH)",
		Short:             "Copy a file or a folder to or from one of a resource's pods",
		Long:              "Copy a file or a folder, as cp -r does. The container needs sh and tar. Symbolic links are not copied out of a container.",
		Example:           "  nave cp session/debug:/tmp/dump.pcap .\n  nave cp ./site app/shop:/tmp/site --component web --cluster eu-1",
		ValidArgsFunction: completeCopy(env),
	}
	selected := addTargetFlags(cmd, firstContainer)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 2 || inPod(args[0]) == inPod(args[1]) || slices.Contains(args, "") {
			return errors.New("give one local path and one KIND/NAME:PATH, as in `nave cp session/debug:/tmp/file .`")
		}
		reference, path, _ := strings.Cut(args[slices.IndexFunc(args, inPod)], ":")
		switch target, err := selected.open(cmd.Context(), env, reference); {
		case err != nil:
			return err
		case inPod(args[0]):
			return target.Download(cmd.Context(), path, args[1])
		default:
			return target.Upload(cmd.Context(), args[0], path)
		}
	}
	return cmd
}

// inPod reports whether an argument is KIND/NAME:PATH.
func inPod(arg string) bool {
	reference, path, _ := strings.Cut(arg, ":")
	_, err := parsePodOwner(reference)
	return err == nil && path != ""
}

// completeCopy offers KIND/NAME: until the line has one, and local files where no resource matches.
func completeCopy(env *environment) cobra.CompletionFunc {
	resources := fromHub(env, func(ctx context.Context, q question) []string {
		return surround("", references(podKinds...)(ctx, q), ":")
	})
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) > 1 || strings.Contains(typed, ":"):
			return offer(nil, typed)
		case slices.ContainsFunc(args, inPod):
			return files(cmd, args, typed)
		}
		if found, directive := resources(cmd, args, typed); len(found) > 0 || len(args) == 1 {
			return found, directive
		}
		return files(cmd, args, typed)
	}
}
