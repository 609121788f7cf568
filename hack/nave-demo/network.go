package main

import (
	"context"
	"strings"

	"nave.dev/nave/hack/testbed"
)

// expose lets the spokes export Services on their nodes' ports. It leaves alone a network that the user has set.
func expose(ctx context.Context, fleet *testbed.Fleet) error {
	for _, spoke := range fleet.Spokes() {
		network, err := kubectl(ctx, fleet, nil, "get", "spokeclusters", spoke, "--output=jsonpath={.spec.network}")
		if err == nil && strings.TrimSpace(network) == "" {
			_, err = kubectl(ctx, fleet, nil, "patch", "spokeclusters", spoke, "--type=merge", `--patch={"spec":{"network":{"expose":"NodePort"}}}`)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
