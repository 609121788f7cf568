package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

const bundleInput = "{apiVersion: v1, kind: ConfigMap, metadata: {name: colours}, data: {dark: 'on'}}"

func runBundle(t *testing.T, input string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(input)
	root := rootCommand(newEnvironment(streams))
	root.SetArgs(append([]string{"bundle", "shop", "-f", "-"}, args...))
	err = root.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

func TestBundlePrintsWhatItsFlagsAsk(t *testing.T) {
	stdout, stderr, err := runBundle(t, bundleInput, "-n", "store", "--cluster-selector", "tier=prod", "--adopt")
	if err != nil || stderr != "" {
		t.Fatal(err, stderr)
	}
	want := `---
apiVersion: nave.dev/v1alpha1
kind: Bundle
metadata:
  name: shop
  namespace: store
spec:
  adopt: Always
  manifests:
  - apiVersion: v1
    data:
      dark: "on"
    kind: ConfigMap
    metadata:
      name: colours
  placement:
    clusterSelector:
      matchLabels:
        tier: prod
`
	if diff := cmp.Diff(want, stdout); diff != "" {
		t.Error(diff)
	}
}

func TestBundleSaysThatItPlacesEverywhere(t *testing.T) {
	stdout, stderr, err := runBundle(t, bundleInput, "-o", "json")
	if err != nil || !strings.Contains(stdout, `"placement": {}`) || !strings.Contains(stderr, "every cluster") {
		t.Errorf("got the error %v, the output %s and the notes %s", err, stdout, stderr)
	}
}

func TestBundlePrintsNothingWithAnError(t *testing.T) {
	for name, c := range map[string]struct {
		input string
		args  []string
	}{
		"no input":          {},
		"a bad document":    {input: bundleInput + "\n---\nprose"},
		"an empty selector": {bundleInput, []string{"--cluster-selector", ""}},
		"a bad selector":    {bundleInput, []string{"--cluster-selector", "a in"}},
		"an unknown format": {bundleInput, []string{"-o", "wide"}},
		"a bad namespace":   {bundleInput, []string{"-n", "Store"}},
		"a second name":     {bundleInput, []string{"more.yaml"}},
	} {
		if stdout, _, err := runBundle(t, c.input, c.args...); err == nil || stdout != "" {
			t.Errorf("%s: got the error %v and the output %q", name, err, stdout)
		}
	}
}
