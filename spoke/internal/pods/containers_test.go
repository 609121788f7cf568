package pods

import (
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	// ofTemplate is the managedFields entry of a pod's creation with the container main, and ofImage that of a later `kubectl set
	// image`.
	ofTemplate = `{"fieldsV1":{"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:name":{}}}}}}`
	ofImage    = `{"fieldsV1":{"f:spec":{"f:containers":{"k:{\"name\":\"proxy\"}":{"f:image":{}}}}}}`

	running, succeeded, failed = `{"running":{}}`, `{"terminated":{"exitCode":0}}`, `{"terminated":{"exitCode":1}}`
)

func meshed(t *testing.T, managers string, restart corev1.RestartPolicy, proxy, main string) *Pod {
	t.Helper()
	pod := &corev1.Pod{}
	if err := json.Unmarshal(fmt.Appendf(nil, `{"metadata":{"managedFields":[%s]},
		"spec":{"restartPolicy":%q,"initContainers":[{"name":"network"}],"containers":[{"name":"proxy"},{"name":"main"}]},
		"status":{"containerStatuses":[{"name":"main","state":%s},{"name":"proxy","state":%s}]}}`, managers, restart, main, proxy), pod); err != nil {
		t.Fatal(err)
	}
	return Trim(pod)
}

func TestTheDefaultContainerIsTheTemplatesFirst(t *testing.T) {
	for managers, want := range map[string]string{ofTemplate: "main", ofImage + "," + ofTemplate: "main", ofImage: "proxy", "{}": "proxy", "": "proxy"} {
		if got := meshed(t, managers, corev1.RestartPolicyAlways, running, running).DefaultContainer; got != want {
			t.Errorf("with the managers %s: got %s, want %s", managers, got, want)
		}
	}
}

func TestAPodEndsWithItsTemplatesContainersUnlessTheyAreRestarted(t *testing.T) {
	for _, c := range []struct {
		restart           corev1.RestartPolicy
		proxy, main, want string
	}{
		{corev1.RestartPolicyNever, running, running, "<nil>"},
		{corev1.RestartPolicyNever, failed, running, "<nil>"},
		{corev1.RestartPolicyNever, running, succeeded, "true"},
		{corev1.RestartPolicyNever, failed, succeeded, "true"},
		{corev1.RestartPolicyNever, running, failed, "false"},
		{corev1.RestartPolicyOnFailure, running, succeeded, "true"},
		{corev1.RestartPolicyOnFailure, running, failed, "<nil>"},
		{corev1.RestartPolicyAlways, running, succeeded, "<nil>"},
	} {
		pod, got := meshed(t, ofTemplate, c.restart, c.proxy, c.main), "<nil>"
		if pod.Ending != nil {
			got = fmt.Sprint(pod.Ending.Succeeded)
		}
		if got != c.want || (pod.Status() == "Completed") != (c.want == "true") {
			t.Errorf("%+v: succeeded is %s, and the status %s", c, got, pod.Status())
		}
	}
}
