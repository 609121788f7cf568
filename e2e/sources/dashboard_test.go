package sources_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestTheDashboardsDiffOfAChartShowsItsObjectsAndNoSecretValue(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	const secret = "hunter2-hunter2"
	s.Kubectl("create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant")
	s.Apply(flow.Object("v1", "Secret", "values", "stringData: {values.yaml: 'token: "+secret+"'}"))
	var revisions []string
	for _, version := range []string{"1.0.0", "2.0.0"} {
		chart := web(version, "")
		chart.Files["templates/token.yaml"] = configMap("token", "{{ .Chart.Version }} {{ .Values.token }}")
		server.Publish(chart)
		s.Apply(bundle("web", helm(server.Repository(), version, withLogin), "valuesFrom: [{kind: Secret, name: values}]"))
		awaitValue(s, eu, "web", version)
		revisions = append(revisions, s.AwaitReady("bundle/web").Revision)
	}
	call := fmt.Sprintf(`{"kind": "Bundle", "namespace": %q, "name": "web", "from": %q, "to": %q}`, s.Namespace, revisions[0], revisions[1])
	for _, args := range [][]string{nil, {"--as=tenant"}} {
		shown := s.StartDashboard(args...).Call(http.MethodPost, "/api/diff", call)
		rig.Must(t,
			rig.Mentions(shown, "-  key: 1.0.0", "+  key: 2.0.0", "+  key: (hidden, after)"),
			rig.Expect(!strings.Contains(shown, secret), "got %s", shown))
	}
}
