package work_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func runsIn(s rig.Scene) []string {
	s.T.Helper()
	return strings.Fields(s.Kubectl("get", "workflowruns", "-o", "jsonpath={.items[*].metadata.name}"))
}

func awaitWorkflow(s rig.Scene, words ...string) *v1alpha1.Workflow {
	s.T.Helper()
	return rig.Await(s, "flow", func(w *v1alpha1.Workflow) error { return rig.Mentions(fmt.Sprint(w.Status.Conditions), words...) })
}

func TestAScheduleThatIsOverdueStartsOneRunAndReplacesTheLast(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Workflow(flow.On(eu), []string{played("a")}, "schedule: {cron: '0 0 31 * * *'}"))
	awaitWorkflow(s, "schedule.cron")
	s.Apply(flow.Workflow(flow.On(eu), []string{played("a")}, "schedule: {cron: '0 0 29 2 *', overlap: Replace}"))
	// This is what the hub finds after years of downtime.
	overdue := func(year int) {
		awaitWorkflow(s, "next run at", "-02-29")
		s.Kubectl("patch", "workflow/flow", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{"nextRunAt":"%d-02-29T00:00:00Z"}}`, year))
	}
	overdue(2000)
	first := s.On(eu).AwaitPendingPod(nil)
	overdue(2004)
	awaitHalt(s.On(eu), first)
	s.AwaitRun(first.Labels[v1alpha1.LabelRun], v1alpha1.RunCancelled)
	s.AwaitRun(s.On(eu).AwaitPendingPod(nil).Labels[v1alpha1.LabelRun], v1alpha1.RunRunning)
	rig.Must(t, rig.Equal(2, len(runsIn(s))))
}

func sign(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

// deliver returns the status code and the text of the answer. The headers are pairs of name and value.
func deliver(s rig.Scene, path, body string, headers ...string) string {
	s.T.Helper()
	gateway := rig.Get[corev1.ConfigMap](s.In("nave-system"), tunnel.Gateway).Data[tunnel.KeyURL]
	request, err := http.NewRequestWithContext(s.T.Context(), http.MethodPost, gateway+path, strings.NewReader(body))
	rig.Must(s.T, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	rig.Must(s.T, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	rig.Must(s.T, err)
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

func TestAWebhookStartsOneRunForEachSignedDelivery(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Workflow(flow.On(eu), []string{instant("a")}, "parameters: [{name: ref}, {name: id, default: none}]",
		"webhook: {secretName: hook, key: key, parameters: [{name: ref, jsonPath: .ref}, {name: id, jsonPath: .repository.id}]}"))
	path := awaitWorkflow(s, "the hub has no Secret hook").Status.WebhookPath
	github := func(key, delivery, body string) string {
		return deliver(s, path, body, "X-Hub-Signature-256", "sha256="+sign(key, body), "X-GitHub-Delivery", delivery)
	}
	const push = `{"ref": "it's $(id)\n\"x\"", "repository": {"id": 123456789012}}`
	rig.Must(t, rig.Mentions(github("", "0", push), "401"))
	s.Kubectl("create", "secret", "generic", "hook", "--from-literal=key=sesame\n")
	awaitWorkflow(s, "ready to run")

	for range 300 {
		rig.Must(t, rig.Mentions(github("guess", "0", push), "401"))
	}
	rig.Eventually(t, func() error { return rig.Mentions(github("sesame", "0", "[]"), "400") })
	rig.Must(t,
		rig.Mentions(deliver(s, path, push), "401"),
		rig.Mentions(github("sesame", "0", push+strings.Repeat(" ", 1<<20)), "413", "1 MiB"),
		rig.Mentions(github("sesame", "0", "{}"), "422", "the parameter ref"),
		rig.Equal(0, len(runsIn(s))),
		rig.Mentions(github("sesame", "1", push), "201"),
		rig.Mentions(github("sesame", "1", push), "200", "before"),
		rig.Mentions(github("sesame", "a replay", push), "200", "before"),
		rig.Mentions(github("sesame", "a ping without its header", `{"zen": "z", "hook_id": 1, "ref": "r"}`), "200", "ping"),
		rig.Equal(1, len(runsIn(s))))
	run := s.AwaitRun(runsIn(s)[0], v1alpha1.RunSucceeded)
	rig.Must(t, rig.Equal(map[string]string{"ref": "it's $(id)\n\"x\"", "id": "123456789012"}, run.Spec.Parameters))

	rig.Await(s, "flow", func(w *v1alpha1.Workflow) error { return rig.Equal(1, len(w.Status.Deliveries)) })
	s.Kubectl("delete", "workflowrun", run.Name)
	const other = `{"ref": "main"}`
	rig.Must(t, rig.Mentions(github("sesame", "1", push), "200", "before"),
		rig.Mentions(deliver(s, path, other, "X-Gitea-Signature", sign("sesame", other)), "201"))

	// The status forgets a delivery after 500 more. It may still have one that the first release knew by its ID.
	s.Kubectl("patch", "workflow/flow", "--subresource=status", "--type=merge", "-p", `{"status":{"deliveries":["`+names.Hash(12, []byte("old"))+`"]}}`)
	rig.Eventually(t, func() error {
		return rig.Mentions(github("sesame", "old", other), "200", names.Hash(12, []byte("old")))
	})
	rig.Must(t, rig.Mentions(github("sesame", "a late replay", push), "200", "before"), rig.Equal(1, len(runsIn(s))))
}
