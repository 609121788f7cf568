package kube

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// invalid takes a field and a message for each cause.
func invalid(pairs ...string) metav1.Status {
	status := metav1.Status{Reason: metav1.StatusReasonInvalid, Details: &metav1.StatusDetails{}}
	for i := 0; i < len(pairs); i += 2 {
		status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Field: pairs[i], Message: pairs[i+1]})
	}
	return status
}

func TestARefusalReadsAsOneLine(t *testing.T) {
	const typed = "failed to create typed patch object (/d; apps/v1, Kind=Deployment): "
	for _, c := range []struct {
		status metav1.Status
		want   string
	}{
		{invalid("spec.ports[1]", `Duplicate value: {"Name":"","Protocol":"TCP","AppProtocol":null,"Port":80,"TargetPort":0,"NodePort":0}`), "spec.ports[1]: Duplicate value"},
		{metav1.Status{Message: typed + ".spec.x: field not declared in schema"}, "spec.x: field not declared in schema"},
		{
			metav1.Status{Message: typed + "errors:\n  .b: expected list, got &{two\nlines}\n  .a: expected string, got &value.valueUnstructured{Value:1}"},
			"a: expected string, so put the value in quotes; b: expected list",
		},
		{
			metav1.Status{Message: "failed to convert new object (/d; apps/v1, Kind=Deployment) to proper version: unable to convert unstructured " +
				"object to apps/v1, Kind=Deployment: quantities must match the regular expression '^([+-]?[0-9.]+)$'"},
			"a quantity has to be a number with an optional unit, such as 500m or 2Gi",
		},
		{
			metav1.Status{Message: `Deployment in version "v1" cannot be handled as a Deployment: json: cannot unmarshal string into Go struct field ` +
				"DeploymentSpec.spec.replicas of type int32"},
			"spec.replicas: expected int32, got string",
		},
		{
			metav1.Status{Message: "admission webhook \"w\" denied the request: \n\nblocked by \n\nlabels:\n  team: it is\n    required\n  tier: no\n"},
			`admission webhook "w" denied the request: blocked by; labels: team: it is required; tier: no`,
		},
		{metav1.Status{Message: `services "s" is forbidden: exceeded quota: q`}, "exceeded quota: q"},
		{invalid("", "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no"), "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no"},
		{invalid("patch", `Invalid value: "{\"a\": \"b\"}": strict decoding error: unknown field "spec.z"`), `unknown field "spec.z"`},
		{
			invalid("a", "Invalid value: -1: too low", "b", `Invalid value: {"k":"v: }"}: no match`, "c", `Duplicate value: "x"`, "d", "Required value"),
			`a: Invalid value: -1: too low; b: no match; c: Duplicate value: "x"; d: Required value`,
		},
		{invalid("a", `Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"a":"b"}, M:[]v1.R(nil)}: field is immutable`), "a: field is immutable"},
		{invalid("a", `Invalid value: "two\nlines": too long`), "a: too long"},
		{invalid("<nil>", `Invalid value: "object": bad name`, "spec", "Invalid value: failed rule: self.r < 6"), "bad name; spec: failed rule: self.r < 6"},
		{
			invalid("p", `Invalid value: "b": p in body should match '^a$'`, "<nil>", "Invalid value: null: some validation rules were not checked because"),
			`p: Invalid value: "b": should match '^a$'`,
		},
		{invalid("spec", "Forbidden: pod updates may not change fields\n@@ -1,7 +1,7 @@\n- \"Hostname\": \"\""), "spec: Forbidden: pod updates may not change fields"},
		{invalid("a", "1", "b", "2", "c", "3", "d", "4", "e", "5", "f", "6"), "a: 1; b: 2; c: 3; d: 4; e: 5; and 1 more"},
	} {
		if got := Words(c.status); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestExplainKeepsTheObjectOfARefusalAndDropsAQuotedPatch(t *testing.T) {
	denied, patch := invalid("", "no"), invalid("patch", `Invalid value: "{}": unknown field "z"`)
	denied.Message, patch.Message = `configmaps "a" is forbidden: no`, ` "" is invalid: patch: Invalid value: "{}": unknown field "z"`
	for want, status := range map[string]metav1.Status{`write: configmaps "a" is forbidden: no`: denied, `write: unknown field "z"`: patch} {
		if got := Explain(fmt.Errorf("write: %w", &apierrors.StatusError{ErrStatus: status})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDiscreetWordsQuoteNoValue(t *testing.T) {
	for want, status := range map[string]metav1.Status{
		"refused data[k]":                          invalid("data[k]", `Invalid value: "hunter2": no`),
		"its words are left out":                   invalid("patch", `Invalid value: "hunter2": no`),
		`it violates PodSecurity "baseline:v1.30"`: {Message: `pods "a" is forbidden: violates PodSecurity "baseline:v1.30": privileged (container "hunter2")`},
	} {
		if got := DiscreetWords(status); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPodSecurityAdviceNamesTheLevelThatWouldAdmitThePod(t *testing.T) {
	for words, level := range map[string]string{
		`violates PodSecurity "restricted:latest": runAsNonRoot != true (pod must set it)`:          "baseline",
		`violates PodSecurity "restricted:latest": privileged (container "c" must not set it)`:      "privileged",
		`violates PodSecurity "baseline:latest": ` + strings.Repeat("long ", 300):                   "privileged",
		`admission webhook "kyverno" denied the request: It violates PodSecurity "baseline:latest"`: "",
		"exceeded quota": "",
	} {
		got, command := WithPodSecurityAdvice(words, "shop"), "`kubectl label namespace shop pod-security.kubernetes.io/enforce="+level+" --overwrite`"
		if (level == "" && got != words) || (level != "" && !strings.HasSuffix(got, command)) || len(got) > 700 {
			t.Errorf("got %q", got)
		}
	}
}
