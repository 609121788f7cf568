// Command commandref writes the reference of nave's commands. It is nave with one command more, `write FILE`, which
// describes the others.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli"
	"nave.dev/nave/hub"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke"
)

func main() {
	// The help names the default image, whose tag is the version.
	names.Version = "VERSION"
	write := &cobra.Command{
		Use:    "write FILE",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return os.WriteFile(args[0], []byte(describe(cmd.Root())), 0o644)
		},
	}
	os.Exit(cli.Run(hub.Command(), spoke.Command(), write))
}
