//go:build kind

package kind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// caller is a pod that fetches the sample's page by its plain name, five times a second. All clusters may have the same pod range,
// so only the page tells who has answered.
type caller struct {
	rig.Scene
	// seen counts the answers that have been judged.
	seen int
}

const failure = "FAILED"

func (c *caller) answers() []string {
	c.T.Helper()
	var out string
	rig.Eventually(c.T, func() (err error) {
		out, err = c.TryKubectl("", "logs", "deployment/front-main")
		return err
	})
	lines := strings.Split(out, "\n")
	return lines[:len(lines)-1]
}

// awaitOnly waits until a run of answers comes from exactly some clusters, and returns all the answers since the last such wait.
func (c *caller) awaitOnly(clusters ...string) (since []string) {
	c.T.Helper()
	const run = 25
	var want []string
	for _, cluster := range clusters {
		want = append(want, "In stock at "+cluster)
	}
	start := len(c.answers())
	rig.Eventually(c.T, func() error {
		all := c.answers()
		if len(all) < start+run {
			return fmt.Errorf("%s has had %d of %d answers", c.Cluster, len(all)-start, run)
		}
		since = all[c.seen:]
		return rig.Equal(want, slices.Compact(slices.Sorted(slices.Values(all[len(all)-run:]))))
	})
	c.seen += len(since)
	return since
}

// unbroken is awaitOnly, and fails if any request since the last wait has failed.
func (c *caller) unbroken(during string, clusters ...string) {
	c.T.Helper()
	answers := c.awaitOnly(clusters...)
	rig.Must(c.T, rig.Expect(!slices.Contains(answers, failure), "a request on %s failed %s:\n%s", c.Cluster, during, strings.Join(answers, "\n")))
	c.T.Logf("%s: %d requests %s, and none failed", c.Cluster, len(answers), during)
}

func TestAnExportedServiceAnswersByItsPlainNameThroughADrainWithoutTheHubAndAfterAnOutage(t *testing.T) {
	s := fleet.Scene(t)
	for _, cluster := range []string{prodA, prodB} {
		s.ResetAtEnd(cluster)
		s.Kubectl("patch", "spokecluster", cluster, "--type=merge", `--patch={"spec":{"network":{"expose":"NodePort"}}}`)
	}
	s.Apply(strings.Replace(s.Sample("app-exported.yaml"), "    replicaMode: Divide\n", "    replicaMode: Divide\n    failover: {after: 1s}\n", 1))
	// The front end stays on the cluster that is drained, where the name has to go on working too.
	s.Apply(flow.App("front", "{clusters: ["+canary+", "+prodA+"], tolerations: [{key: nave.dev/drain, operator: Exists}]}", flow.Components(flow.Component("main",
		running(`while :; do page=$(timeout 3 wget -qO- http://stock-api) && echo "$page" || echo `+failure+`; sleep 0.2; done 2>/dev/null`)))))
	s.AwaitReady("app/stock", "2 clusters")
	s.AwaitReady("app/front", "2 clusters")
	remote, local := &caller{Scene: s.On(canary)}, &caller{Scene: s.On(prodA)}
	remote.awaitOnly(prodA, prodB)
	local.awaitOnly(prodA)

	drain := s.StartNave("drain", prodA)
	s.On(prodA).AwaitGone("stock-api", &appsv1.Deployment{})
	drain.AwaitLine("front", "tolerates")
	remote.unbroken("during the drain", prodB)
	local.unbroken("while the work left", prodB)
	s.Nave("uncordon", prodA)
	s.AwaitShares("stock-api", 0, 1, 1)
	remote.unbroken("while the work came back", prodA, prodB)
	local.unbroken("while the work came back", prodA)

	start := s.Stop(testbed.Hub)
	remote.unbroken("without the hub", prodA, prodB)
	start()

	freeze(s, prodB, "stock-api")
	answers := remote.awaitOnly(prodA)
	rig.Must(t, rig.Expect(slices.Contains(answers, failure), "no request went to the paused cluster, so nothing had to recover"))
}
