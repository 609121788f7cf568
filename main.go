// Command nave runs work on many Kubernetes clusters from one. It is the hub, the agent and the command line.
package main

import (
	"os"

	// The image holds nothing but this binary, and a hub may have a certificate from a public authority.
	_ "golang.org/x/crypto/x509roots/fallback"

	"nave.dev/nave/cli"
	"nave.dev/nave/hub"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/spoke"
)

//go:generate go run ./hack/commandref write docs/reference/commands.md

func main() {
	source.ServeIfChild()
	os.Exit(cli.Run(hub.Command(), spoke.Command()))
}
