// Command nave runs work on many Kubernetes clusters from one. It is the hub, the agent and the command line.
package main

import (
	"os"

	"nave.dev/nave/hub"
	"nave.dev/nave/pkg/cli"
	"nave.dev/nave/spoke"
)

func main() {
	os.Exit(cli.Run(hub.Command(), spoke.Command()))
}
