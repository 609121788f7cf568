package monitoring_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func scrape(t *testing.T) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+metricsAddress+"/metrics", nil)
	rig.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	rig.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	rig.Must(t, err, rig.Equal(http.StatusOK, response.StatusCode))
	return string(body)
}

// awaitSamples waits until each pattern matches a whole line of the metrics.
func awaitSamples(t *testing.T, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		line := regexp.MustCompile("(?m)^" + pattern + "$")
		rig.Eventually(t, func() error { return rig.Expect(line.MatchString(scrape(t)), "no sample matches %s", pattern) })
	}
}

func TestMetricsFollowTheFleetAndNameAResourceOnlyWhileItNeedsAttention(t *testing.T) {
	s := fleet.Scene(t)
	node := strings.Fields(s.On(eu).Kubectl("get", "nodes", "-o", "name"))[0]
	s.On(eu).Kubectl("patch", node, "--subresource=status", "-p", `{"status":{"allocatable":{"example.com/dongle":"2"},"capacity":{"example.com/dongle":"2"}}}`)
	s.Apply(flow.Documents(
		flow.App("distinctive", "{count: 1, prefer: [{clusters: ["+us+"], weight: 1}], failover: {after: 1s, failback: Never}}", "rollout: {}",
			flow.Components(flow.Component("web", flow.Pods("web:1", requesting("1500m", "1Mi"))))),
		flow.Pool(flow.On(eu), 1, 1, flow.Pods("shell:1", "resources: {limits: {example.com/dongle: 2}}")), flow.Session("first"),
		flow.Resource("Bundle", "claim", "placement: "+flow.On(eu), "deletionPolicy: DeleteAll", flow.List("manifests",
			foreign("PersistentVolumeClaim", "data", "{accessModes: [ReadWriteOnce], storageClassName: absent, resources: {requests: {storage: 1Ki}}}"))),
	))
	s.AwaitSession("first", v1alpha1.SessionActive)
	s.Apply(flow.Session("second"))
	s.Apply(flow.Documents(
		flow.Resource("Notifier", "chat", "secretName: absent"),
		flow.App("lost", flow.On("nowhere"), flow.Components(flow.Component("web", flow.Pods("web:1")))),
		flow.App("gated", flow.On(eu), "rollout: {stages: [{name: all, requireApproval: true}]}", flow.Components(flow.Component("web", flow.Pods("web:1")))),
	))
	here := fmt.Sprintf("namespace=%q", s.Namespace)
	const some = " [1-9][0-9]*"
	awaitSamples(t,
		`nave_cluster_state{cluster="spoke-2",state="ready"} 1`,
		`nave_reserved_cpu_cores{cluster="spoke-2",`+here+`} 1.5`,
		`nave_reserved_storage_bytes{class="absent",cluster="spoke-1",`+here+`} 1024`,
		`nave_reserved_extended{cluster="spoke-1",`+here+`,resource="example.com/dongle"} 2`,
		`nave_pool_waiting{`+here+`} 1`, `nave_pool_workers{`+here+`,state="claimed"} 1`, `nave_pool_wait_seconds_count`+some,
		`nave_propagation_seconds_count{kind="App"}`+some, `nave_time_to_ready_seconds_count{kind="App"}`+some,
		`nave_attention{kind="App",name="lost",`+here+`,state="stalled"} 1`, `nave_attention{kind="App",name="gated",`+here+`,state="awaiting_approval"} 1`,
		`nave_attention{kind="Notifier",name="chat",`+here+`,state="cannot_deliver"} 1`,
		`nave_resources{kind="App",state="ready"} 1`, `nave_rollouts_total{phase="Complete"}`+some, `nave_failovers_total{kind="App"} 0`,
	)
	all := scrape(t)
	rig.Must(t, rig.Expect(!strings.Contains(all, "distinctive"), "a metric names a healthy resource"))
	for _, file := range []string{"config/monitoring/alerts.yaml", "config/monitoring/dashboard.json", "docs/monitoring.md"} {
		content, err := os.ReadFile("../../" + file)
		rig.Must(t, err)
		for _, name := range regexp.MustCompile(`nave_[a-z_]+[a-z]`).FindAllString(string(content), -1) {
			rig.Must(t, rig.Expect(regexp.MustCompile(`\b`+name+`\b`).MatchString(all), "%s names %s, which the hub does not export", file, name))
		}
	}

	back := s.Silence(us)
	awaitSamples(t, `nave_cluster_state{cluster="spoke-2",state="silent"} 1`, `nave_failovers_total{kind="App"} 1`,
		`nave_attention{kind="App",name="distinctive",`+here+`,state="failed_over"} 1`,
		`nave_reserved_cpu_cores{cluster="spoke-1",`+here+`} 1.5`, `nave_reserved_cpu_cores{cluster="spoke-2",`+here+`} 1.5`)
	back()
	s.Kubectl("delete", "nave", "--all")
	s.Kubectl("delete", "notifier", "chat")
	rig.Eventually(t, func() error { return rig.Expect(!strings.Contains(scrape(t), here), "series of %s are left", here) })
}
