package apps_test

import (
	"strings"
	"testing"
	"time"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/pace"
)

// With the user's own create, that is two writes for each cluster and four more. Only time adds any: a report of
// progress for each hold that passes, and then the event of a component that was seen unready first.
func TestAWorkloadCostsTwoHubWritesForEachClusterAndFourMore(t *testing.T) {
	t.Parallel()
	deployment := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {selector: {matchLabels: {a: b}}, " +
		"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: a}]}}}}"
	for kind, manifest := range map[string]string{
		"app":    flow.App("shop", "{}", flow.Components(flow.Component("web", flow.Pods("a:1")))),
		"bundle": flow.Resource("Bundle", "shop", "placement: {}", flow.List("manifests", deployment)),
	} {
		s := fleet.Scene(t)
		writes, began := s.Writes(), time.Now()
		s.Apply(manifest)
		s.AwaitReady(kind + "/shop")
		counts := map[string]int{}
		rig.Eventually(t, func() error {
			clear(counts)
			for _, write := range writes() {
				if ref := write.ObjectRef; strings.Contains(ref.Namespace+ref.Name, s.Namespace) && ref.Resource != "serviceaccounts" {
					rig.Must(t, rig.Expect(write.ResponseStatus.Code < 300, "%s %s was refused", write.Verb, write.RequestURI))
					counts[strings.TrimSuffix(ref.Resource+"/"+ref.Subresource, "/")]++
				}
			}
			return rig.Expect(counts[kind+"s/status"] > 0 && counts["assignments/status"] >= 3, "the audit log has only %v", counts)
		})
		holds := int(time.Since(began) / pace.Hold)
		for resource, most := range map[string]int{"assignments/status": 3 * (1 + holds), kind + "s/status": 1 + holds, "events": min(holds, 1)} {
			rig.Must(t, rig.Expect(counts[resource] <= most, "want at most %d writes of %s, got %v", most, resource, counts))
			delete(counts, resource)
		}
		rig.Must(t, rig.Equal(map[string]int{kind + "s": 1, "controllerrevisions": 1, "assignments": 3}, counts))
	}
}
