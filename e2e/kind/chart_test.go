//go:build kind

package kind_test

import (
	"context"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
)

// serveToNodes starts a server on this machine's own address in the network of the clusters' containers.
func serveToNodes(t *testing.T) *origin.Server {
	t.Helper()
	gateways, _ := exec.CommandContext(t.Context(), "docker", "network", "inspect", "kind", "--format", "{{range .IPAM.Config}}{{.Gateway}} {{end}}").Output()
	address := regexp.MustCompile(`\d+(\.\d+){3}`).Find(gateways)
	server, err := origin.Start(origin.Options{Address: net.JoinHostPort(string(address), "0")})
	if address == nil || err != nil {
		t.Skip("this machine has no address in the network of kind's containers, as with Docker Desktop or Podman")
	}
	t.Cleanup(server.Close)
	return server
}

// The hub's own pod has no privilege, a read-only file system and no git.
func TestTheHubsPodFetchesAChartFromGitAndEachClusterRunsItWithItsOwnValues(t *testing.T) {
	s, server := fleet.Scene(t), serveToNodes(t)
	t.Parallel()
	commit := func(greeting string) {
		_, err := server.Commit(origin.Chart{Name: "greeter", Version: "1.0.0", Files: origin.Files{
			"templates/secret.yaml": `{{ $old := lookup "v1" "Secret" .Release.Namespace "greeter" }}` + flow.Object("v1", "Secret", "greeter",
				`data: {TOKEN: '{{ dig "data" "TOKEN" (randAlphaNum 16 | b64enc) $old }}', GREETING: '{{ printf "`+greeting+` %s" .Values.where | b64enc }}'}`),
			"templates/web.yaml": flow.Object("apps/v1", "Deployment", "greeter", "spec: {selector: {matchLabels: {app: greeter}}, "+
				strings.Replace(running("sleep infinity", "envFrom: [{secretRef: {name: greeter}}]"), "{spec:", "{metadata: {labels: {app: greeter}}, spec:", 1)+"}"),
		}}.Folder().Under("charts/greeter"))
		rig.Must(t, err)
	}
	commit("hello")
	s.Apply(flow.Resource("ClusterBundle", s.Namespace, "placement: "+flow.On(canary, prodA), "values: {where: '${nave.cluster} in ${nave.label.tier}'}",
		"source: {git: {url: '"+server.GitURL()+"', path: charts/greeter}, namespace: "+s.Namespace+"}"))
	t.Cleanup(func() {
		rig.Must(t, s.Client().Delete(context.WithoutCancel(t.Context()), &v1alpha1.ClusterBundle{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
	})
	name := "clusterbundle/" + s.Namespace
	s.In("").AwaitReady(name)
	awaitOutput(s.On(canary), "deployment/greeter", "echo $GREETING", "hello "+canary+" in canary")
	token := s.On(prodA).Kubectl("exec", "deployment/greeter", "--", "sh", "-c", "echo $TOKEN")

	commit("welcome")
	s.Nave("rollout", "refresh", name)
	s.In("").AwaitReady(name)
	awaitOutput(s.On(prodA), "deployment/greeter", "echo $GREETING $TOKEN", "welcome "+prodA+" in prod "+token)
}
