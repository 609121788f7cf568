package sources_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
)

func TestOnlyACommitThatChangesTheContentIsARevisionAndAMissingFolderRemovesNothing(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	files := origin.Files{"web.yaml": deployment("web", "4"), "config.yaml": configMap("web", "${nave.cluster}"), "secret.yaml": flow.Object("v1", "Secret", "db", "stringData: {a: b}")}
	first := commit(s, server, files.Under("deploy"))
	s.Apply(flow.Resource("Bundle", "orders", git(server, "deploy", withLogin), "placement: {replicaMode: Divide}"))
	revision := s.AwaitReady("bundle/orders").Revision
	wantValue(s, us, "web", us)
	rig.Must(t, rig.Equal(first, sourceOf(s, "orders").Version), rig.Equal("b", string(rig.Get[corev1.Secret](s.On(eu), "db").Data["a"])))

	second := commit(s, server, origin.Files{"README.md": "text", "deploy/web.yaml": "# scaled\n" + deployment("web", "6")})
	rig.Must(t, rig.Mentions(s.Nave("rollout", "refresh", "bundle/orders"), second, "still revision "+revision))
	rig.Await(s.On(us), "web", func(d *appsv1.Deployment) error { return rig.Equal(int32(3), *d.Spec.Replicas) })

	for want, change := range map[string]origin.Files{"no folder deploy": {"deploy": ""}, "holds no objects": {"deploy": "", "README.md": "other"}} {
		commit(s, server, change)
		if want == "holds no objects" {
			commit(s, server, origin.Files{"deploy/web.yaml": "# nothing"})
		}
		_, err := s.TryNave("", "rollout", "refresh", "bundle/orders")
		rig.Must(t, rig.Fails(err, want))
		s.AwaitStalled("bundle/orders", "SourceFailed", want)
		wantValue(s, us, "web", us)
	}
	files["config.yaml"] = ""
	commit(s, server, files.Under("deploy"))
	rig.Must(t, rig.Mentions(s.Nave("rollout", "refresh", "bundle/orders"), "newest revision is now"))
	s.On(us).AwaitGone("web", &corev1.ConfigMap{})
}

// It runs alone, since a CRD of another test would change the APIs that the hub pins for the chart, which is a write.
func TestBundlesThatShareASourceShareItsChecksAndACheckThatFindsNothingWritesNothing(t *testing.T) {
	s, server := scene(t)
	commit(s, server, origin.Files{"a/a.yaml": configMap("a", "1"), "b/kustomization.yaml": "configMapGenerator: [{name: b, literals: [key=1], options: {disableNameSuffixHash: true}}]"},
		web("1.0.0", "").Folder().Under("chart"))
	names := []string{"a", "b", "chart"}
	for _, name := range names {
		s.Apply(bundle(name, git(server, name, withLogin, "interval: 1s")))
	}
	for _, name := range names {
		s.AwaitReady("bundle/" + name)
	}
	wantValue(s, eu, "b", "1")
	awaitChecks := func() {
		checks := len(server.Requests("info/refs"))
		rig.Eventually(t, func() error {
			return rig.Expect(len(server.Requests("info/refs")) >= checks+3, "the hub has not checked three times")
		})
	}
	clones, writes := len(server.Requests("git-upload-pack")), s.Writes()
	awaitChecks()
	for _, write := range writes() {
		rig.Must(t, rig.Expect(!strings.Contains(fmt.Sprint(write), s.Namespace), "the hub has written %+v", write))
	}
	commit(s, server, origin.Files{"a/a.yaml": configMap("a", "2")}, web("1.1.0", "").Folder().Under("chart"))
	awaitValue(s, us, "a", "2")
	awaitValue(s, us, "web", "1.1.0")
	awaitChecks()
	rig.Must(t, rig.Equal(clones+1, len(server.Requests("git-upload-pack"))))

	// Another tenant that names the same URL gets nothing for this one's login.
	other := fleet.Scene(t)
	other.Apply(flow.Documents(flow.Object("v1", "Secret", "login", fmt.Sprintf("stringData: {ca.crt: %q}", server.Authority())), bundle("a", git(server, "a", withLogin))))
	other.AwaitStalled("bundle/a", "authentication required")
	other.Apply(login(server))
	other.AwaitReady("bundle/a")
	other.Apply(bundle("a", git(server, "a", withLogin), "values: {a: b}"))
	other.AwaitStalled("bundle/a", "are for a chart")
}
