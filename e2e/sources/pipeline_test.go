package sources_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
)

// write returns the path of a new file, in a folder of its own.
func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// await runs `nave rollout status -o json`, and returns the result of the whole and then of each resource.
func await(s rig.Scene, succeeds bool, args ...string) string {
	s.T.Helper()
	out, err := s.TryNave("", append([]string{"rollout", "status", "-o", "json"}, args...)...)
	var awaited struct {
		Result    string
		Resources []struct{ Result string }
	}
	rig.Must(s.T, json.Unmarshal([]byte(out), &awaited), rig.Expect((err == nil) == succeeds, "want success=%v, got %v", succeeds, err))
	for _, resource := range awaited.Resources {
		awaited.Result += " " + resource.Result
	}
	return awaited.Result
}

func TestAPipelinePlansAFolderWaitsForItsGateAndTellsAFailureFromATimeout(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	server.Publish(web("1.0.0", " {{ .Values.at }} ``` @everyone"))
	resources := flow.Documents(
		bundle("web", helm(server.Repository(), "1.x", withLogin), "values: {at: '${nave.cluster}'}", "rollout: {stages: [{name: canary, clusters: ["+eu+"]}, {name: prod, requireApproval: true}]}"),
		bundle("plain", flow.List("manifests", configMap("plain", "1"))), configMap("unrelated", "1"))
	folder := filepath.Dir(write(t, "all.yaml", resources))
	comment, err := s.TryNave("", "plan", "-f", folder, "-o", "markdown")
	rig.Must(t, rig.Fails(err, "exit status 1"),
		rig.Mentions(comment, "**2 clusters would change", "<summary><code>On "+eu+", "+us+" (as on "+eu+")</code>", "````diff\ncreate ConfigMap", "+  key: 1.0.0 "+eu))

	s.Apply(resources)
	rig.Must(t, rig.Equal("AwaitingApproval AwaitingApproval Ready", await(s, true, "-f", folder, "--until", "approval")))
	rig.Must(t, rig.Mentions(await(s, false, "-f", folder, "--timeout", "2s"), "TimedOut TimedOut"))
	s.Nave("rollout", "approve", "bundle/web")
	rig.Must(t, rig.Equal("Ready Ready Ready", await(s, true, "-f", folder, "--until", "approval")))
	s.Apply(bundle("web", helm(server.Repository(), "9.x", withLogin)))
	rig.Must(t, rig.Mentions(await(s, false, "-f", folder), "Failed Failed"))
	_, err = s.TryNave(configMap("a", "1"), "rollout", "status", "-f", "-")
	rig.Must(t, rig.Fails(err, "no rollout to wait for"))
}

// It silences a cluster, so it runs alone.
func TestAPipelineCanAllowForSilentClusters(t *testing.T) {
	s := fleet.Scene(t)
	s.Apply(bundle("plain", flow.List("manifests", configMap("plain", "1"))))
	s.AwaitReady("bundle/plain", "2 clusters")
	s.Silence(us)
	s.Apply(bundle("plain", flow.List("manifests", configMap("plain", "2"))))
	rig.Must(t, rig.Equal("Ready Ready", await(s, true, "bundle/plain", "--tolerate-silent", "1")))
	rig.Must(t, rig.Equal("TimedOut TimedOut", await(s, false, "bundle/plain", "--timeout", "1s")))
	if out := s.Nave("rollout", "status", "bundle/plain", "--tolerate-silent", "2"); !strings.Contains(out, "but for 1 silent cluster") {
		t.Errorf("it printed %s", out)
	}
}

func TestContentThatDoesNotRenderFailsAPlanAndARendering(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	server.Publish(origin.Chart{Name: "web", Version: "1.0.0", Files: origin.Files{"templates/web.yaml": deployment("web", `{{ required "give n" .Values.n }}`)}})
	for values, cause := range map[string]string{"{}": "give n", "{'n': '${nave.label.absent}'}": "absent", "{'n': '${nave.clustr}'}": "is no variable", "{'n': abc}": "replicas"} {
		spec := bundle("web", helm(server.Repository(), "1.x", withLogin), "values: "+values)
		page, err := s.TryNave(spec, "plan", "-f", "-")
		_, renderErr := s.TryNave(flow.Documents(login(server), spec), "render", "-f", "-", "--cluster", eu)
		rig.Must(t, rig.Fails(err, "exit status 2"), rig.Mentions(page+err.Error(), cause), rig.Fails(renderErr, cause))
	}
}
