package run

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/pkg/assignment"
)

func TestAStepIsJudgedByItsTemplatesContainers(t *testing.T) {
	const (
		running, waiting = `{"running":{}}`, `{"waiting":{}}`
		done, killed     = `{"terminated":{"exitCode":0,"message":"size=3"}}`, `{"terminated":{"exitCode":137,"message":"size=9"}}`
		overdue          = `"phase":"Failed","reason":"DeadlineExceeded",`
	)
	template := &corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}
	for why, c := range map[string]struct{ annotation, status, network, native, proxy, main, want string }{
		"at work":                    {"", "", done, running, running, running, "<nil>"},
		"only its proxy has ended":   {"", "", done, running, killed, running, "<nil>"},
		"done beside its proxy":      {"", "", done, running, running, done, "Succeeded map[size:3]"},
		"done, and its proxy killed": {"", `"phase":"Failed",`, done, killed, killed, done, "Succeeded map[size:3]"},
		"failed beside its proxy":    {"", "", done, running, running, killed, "Failed map[] exited with code 137"},
		"kept from starting":         {"", `"phase":"Failed",`, killed, killed, waiting, waiting, "Failed map[] container network exited with code 137"},
		"stopped at its deadline":    {"", overdue, done, killed, killed, done, "Failed map[] DeadlineExceeded:"},
		"stopped after its end":      {"true", overdue, done, killed, killed, done, "Succeeded map[size:3]"},
	} {
		pod := &corev1.Pod{}
		if err := json.Unmarshal(fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},
			"spec":{"initContainers":[{"name":"native","restartPolicy":"Always"},{"name":"network"}],"containers":[{"name":"proxy"},{"name":"main"}]},
			"status":{%s"initContainerStatuses":[{"name":"native","state":%s},{"name":"network","state":%s}],
			"containerStatuses":[{"name":"proxy","state":%s},{"name":"main","state":%s}]}}`,
			assignment.AnnotationStepEnded, c.annotation, c.status, c.native, c.network, c.proxy, c.main), pod); err != nil {
			t.Fatal(err)
		}
		got := "<nil>"
		if o := outcomeOf(pod, template); o != nil {
			got = strings.TrimSpace(fmt.Sprintf("%s %v %s", o.Phase, o.Outputs, o.Message))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", why, got, c.want)
		}
	}
}
