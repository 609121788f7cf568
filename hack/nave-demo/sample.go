package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/config"
	"nave.dev/nave/hack/testbed"
)

const (
	sampleFile    = "samples/app.yaml"
	sampleName    = "shop"
	sampleTimeout = "5m"
)

// runSample applies the sample App as a user would, and waits until it is Ready.
func runSample(ctx context.Context, progress io.Writer, fleet *testbed.Fleet) error {
	manifest, err := config.Samples.ReadFile(sampleFile)
	if err != nil {
		return err
	}
	if len(fleet.Spokes()) == 1 {
		fmt.Fprintln(progress, "The only spoke is tier=canary, so the sample goes there and not to tier=prod")
		if manifest, err = placeOnCanary(manifest); err != nil {
			return err
		}
	}
	fmt.Fprintf(progress, "Applying the sample App %s and waiting until it is Ready\n", sampleName)
	if _, err := kubectl(ctx, fleet, manifest, "apply", "--filename=-"); err != nil {
		return err
	}
	_, err = kubectl(ctx, fleet, nil, "wait", "--for=condition=Ready", "--timeout="+sampleTimeout, "apps.nave.dev/"+sampleName)
	if err != nil && ctx.Err() == nil {
		status, _ := fleet.Nave(ctx, "status", "app/"+sampleName).CombinedOutput()
		return fmt.Errorf("the sample App did not become Ready: %w\n%s", err, status)
	}
	return err
}

func placeOnCanary(manifest []byte) ([]byte, error) {
	var app unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &app); err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(app.Object, "canary", "spec", "placement", "clusterSelector", "matchLabels", "tier"); err != nil {
		return nil, err
	}
	return app.MarshalJSON()
}

func kubectl(ctx context.Context, fleet *testbed.Fleet, stdin []byte, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, fleet.Kubectl(), args...)
	// A user's kuberc could change what these commands do, or make them ask questions.
	cmd.Env, cmd.Stdin = append(fleet.Environ(testbed.Hub), "KUBERC=off"), bytes.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("`kubectl %s` failed (%w): %s", args[0], err, bytes.TrimSpace(out))
	}
	return string(out), nil
}
