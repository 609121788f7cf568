package health

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
)

func decoded(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(fmt.Appendf(nil, format, args...)); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestAnAutoscalerWithoutATargetIsAFaultAndOneWithoutMetricsIsNamed(t *testing.T) {
	const changing = "pod web-7f9 is at 83"
	for _, c := range []struct {
		reason, condition, because string
		target                     presence
		want                       v1alpha1.Health
		words                      string
	}{
		{"its controller has not looked yet", "", "", targetFound, v1alpha1.HealthHealthy, ""},
		{"a missing target needs no condition", "", "", targetMissing, v1alpha1.HealthDegraded, "FailedGetScale: its target Deployment web"},
		{"the condition decides when nave cannot look", "AbleToScale", "FailedGetScale", targetUnknown, v1alpha1.HealthDegraded, "FailedGetScale"},
		{"the condition outlasts a fix", "AbleToScale", "FailedGetScale", targetFound, v1alpha1.HealthHealthy, "FailedGetScale"},
		{"a write in conflict", "AbleToScale", "FailedUpdateScale", targetFound, v1alpha1.HealthHealthy, "FailedUpdateScale"},
		{"no metrics", "ScalingActive", "FailedGetExternalMetric", targetFound, v1alpha1.HealthHealthy, "lacks the metrics"},
		{"no replicas", "ScalingActive", "ScalingDisabled", targetFound, v1alpha1.HealthHealthy, "ScalingDisabled"},
		{"no selector", "ScalingActive", "InvalidSelector", targetFound, v1alpha1.HealthDegraded, "InvalidSelector"},
		{"two autoscalers", "ScalingActive", "AmbiguousSelector", targetFound, v1alpha1.HealthDegraded, "AmbiguousSelector"},
		{"within its bounds", "ScalingLimited", "DesiredWithinRange", targetFound, v1alpha1.HealthHealthy, ""},
	} {
		conditions := fmt.Sprintf(`[{"type":%q,"status":"False","reason":%q,"message":%q}]`, c.condition, c.because, changing)
		for version, fields := range map[string]string{
			"v2": `"status":{"conditions":` + conditions + `}`,
			"v1": fmt.Sprintf(`"metadata":{"annotations":{%q:%q}}`, conditionsOfV1, conditions),
		} {
			got := judgeAutoscaler(decoded(t, `{"apiVersion":"autoscaling/%s","kind":"HorizontalPodAutoscaler",
				"spec":{"scaleTargetRef":{"kind":"Deployment","name":"web"}},%s}`, version, fields), c.target)
			words := got.Words()
			if got.Health != c.want || got.Blocks() || !strings.Contains(words, c.words) || (c.words == "") != (words == "") || strings.Contains(words, changing) {
				t.Errorf("%s, %s: got %+v, want %s with %q", c.reason, version, got, c.want, c.words)
			}
		}
	}
}
