package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/cli/internal/typecheck"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

// checkTypes inspects the objects that each cluster would get. An error starts with origin, which leads to the resource.
func (c *forecast) checkTypes(ctx context.Context, origin string) (warnings []string, err error) {
	if problem := c.world.Draft.Problem; problem != nil && problem.Reason == kinds.ReasonInvalidManifest {
		return nil, fmt.Errorf("%s: %s", origin, problem.Message)
	}
	faults, doubts := clustersByFinding{}, clustersByFinding{}
	inspected := map[string]typecheck.Findings{}
	for _, cluster := range slices.Sorted(maps.Keys(c.world.Assignments)) {
		payload := orderOf(c.world.Assignments[cluster]).Payload
		if payload == nil {
			continue
		}
		key := assignment.PayloadDigest(payload)
		if _, done := inspected[key]; !done {
			content, err := c.open(ctx, cluster, *payload)
			if err != nil {
				return nil, fmt.Errorf("%s: read what %s would get: %w", origin, cluster, err)
			}
			inspected[key] = inspectAll(content.Objects)
		}
		faults.add(cluster, inspected[key].Faults)
		doubts.add(cluster, inspected[key].Warnings)
	}
	var problems manifest.Problems
	for _, fault := range faults.sentences() {
		problems.Add(fmt.Errorf("%s: %s", origin, fault))
	}
	return doubts.sentences(), problems.Err()
}

// revises reports whether the forecast ends on other content than the hub's resource has.
func (c *forecast) revises(stored *unstructured.Unstructured) bool {
	revision, _, _ := unstructured.NestedString(stored.Object, "status", "revision")
	return c.world.Draft.Revision != nil && c.world.Draft.Revision.Name != revision
}

func inspectAll(objects []*unstructured.Unstructured) (all typecheck.Findings) {
	for _, object := range objects {
		found, subject := typecheck.Inspect(object), assignment.RefOf(object).String()+": "
		for _, fault := range found.Faults {
			all.Faults = append(all.Faults, subject+fault)
		}
		for _, warning := range found.Warnings {
			all.Warnings = append(all.Warnings, subject+warning)
		}
	}
	return all
}

// clustersByFinding makes one sentence of what many clusters have in common.
type clustersByFinding map[string][]string

func (c clustersByFinding) add(cluster string, findings []string) {
	for _, finding := range findings {
		c[finding] = append(c[finding], cluster)
	}
}

func (c clustersByFinding) sentences() (all []string) {
	for _, finding := range slices.Sorted(maps.Keys(c)) {
		all = append(all, fmt.Sprintf("on %s, %s", text.List(c[finding], 3), finding))
	}
	return all
}
