package kinds_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
)

func TestWhatKeepsAWorkflowFromRunningIsNamed(t *testing.T) {
	const a, b = "{name: a, container: {image: x}", "{name: b, container: {image: x}"
	const input, pooled = ", inputs: [{env: X, step: a, output: o}]", "steps: [{name: p, poolName: w, command: [x]}]"
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf("{name: s%d, container: {image: x}}", i))
	}
	for _, c := range []struct{ spec, want string }{
		{"steps: [" + a + "}, {name: m, container: {image: x}, dependsOn: [a]}, " + b + ", dependsOn: [m]" + input + "}]", ""},
		{"steps: [" + a + "}], finally: [" + b + input + "}]", ""},
		{"steps: [" + strings.Join(many, ", ") + "]", ""},
		{"steps: [" + strings.Join(many, ", ") + "], finally: [" + a + "}]", "501 steps, over the limit of 500"},
		{"steps: [" + a + ", dependsOn: [b]}, " + b + ", dependsOn: [a]}]", "cycle: a -> b -> a"},
		{"steps: [" + a + ", dependsOn: [z]}]", `step a depends on "z"`},
		{"steps: [" + a + "}], finally: [" + a + "}]", "step a is in both"},
		{"steps: [" + a + "}, " + b + input + "}]", "step b: input X: add a to dependsOn"},
		{"steps: [" + a + ", outputs: [other]}, " + b + ", dependsOn: [a]" + input + "}]", `step a has no output "o"`},
		{"steps: [" + a + ", inputs: [{env: X, parameter: z}]}]", `there is no parameter "z"`},
		{"parameters: [{name: p}], steps: [{name: a, container: {image: x, args: [$(X)]}, inputs: [{env: X, parameter: p}]}]", "$(X) would put an input"},
		{pooled + ", workspace: {size: 1Gi}", "step p has a poolName, so it cannot have the workspace"},
		{pooled + ", serviceAccountName: ci", "step p has a poolName, so it cannot have the serviceAccountName"},
		{"steps: [" + a + "}], workspace: {size: 1Gi}, failover: {}", "failover cannot take the workspace"},
		{pooled + ", schedule: {cron: '61 * * * *'}", "schedule.cron"},
		{pooled + ", schedule: {cron: '0 * * * *'}, parameters: [{name: p}]", "schedule: the parameter p has no default"},
		{pooled + ", webhook: {parameters: [{name: p, jsonPath: .ref}]}", `webhook.parameters: there is no parameter "p"`},
	} {
		var spec v1alpha1.WorkflowSpec
		if err := yaml.UnmarshalStrict([]byte("{"+c.spec+"}"), &spec); err != nil {
			t.Fatal(err)
		}
		if err := cmp.Or(kinds.CheckWorkflow(&spec), kinds.CheckTriggers(&spec)); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.200s: want %q, got %v", c.spec, c.want, err)
		}
	}
}
