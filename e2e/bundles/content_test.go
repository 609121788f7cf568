package bundles_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestTheSampleCarriesWhatItSelectsAndKeepsWhatVanishes(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(configMap("banner, labels: {app: status-page}", "green"))
	s.Apply(configMap("unrelated", "x"))
	s.Apply(s.Sample("bundle.yaml"))
	s.AwaitReady("bundle/status-page", "2 clusters")
	s.AwaitShares("status-page", 2, 2)
	rig.Must(t, s.Absent("status-page", &appsv1.Deployment{}), s.On(eu).Absent("unrelated", &corev1.ConfigMap{}))

	s.Apply(configMap("banner, labels: {app: status-page}", "red"))
	rig.Await(s.On(eu), "banner", holds("red"))
	rig.Await(s.On(us), "banner", holds("red"))

	s.Kubectl("delete", "configmap", "banner")
	s.AwaitStalled("bundle/status-page", "SourceMissing", "banner")
	rig.Must(t, holds("red")(rig.Get[corev1.ConfigMap](s.On(eu), "banner")))

	s.Kubectl("patch", "bundle", "status-page", "--type=json", "-p", `[{"op":"add","path":"/spec/select/0/prune","value":true}]`)
	s.On(eu).AwaitGone("banner", &corev1.ConfigMap{})
	s.AwaitReady("bundle/status-page")
}

func TestAnEmptySelectionOrAMissingPartRemovesNothing(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("site", manifests(configMap("page", "1"))))
	s.AwaitReady("bundle/site")
	for spec, cause := range map[string]string{
		"select: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {is: none}}}]": "EmptyContent",
		"manifestsFrom: [{kind: ConfigMap, name: lost}]":                                        "SourceMissing",
		"select: [{apiVersion: v1, kind: ServiceAccount, name: default}]":                       "SourceNotAllowed",
		manifests(configMap("page, namespace: other", "2")):                                     "other",
		manifests(flow.Object("v1", "Namespace", "mine")):                                       "cluster-scoped",
		manifests(configMap("page", "2"), configMap("page", "3")):                               "manifests[1]",
	} {
		s.Apply(bundle("site", spec))
		s.AwaitStalled("bundle/site", cause)
		rig.Must(t, holds("1")(rig.Get[corev1.ConfigMap](s.On(eu), "page")))
	}
	_, err := s.TryKubectl(bundle("site", manifests(flow.Object("v1", "Secret", "key"))), "apply", "-f", "-")
	rig.Must(t, rig.Fails(err, "a Secret cannot be inline"))
}

func TestLargeAndSecretContentTravelsInPartsThatAreCleanedUp(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	const password = "correct-horse"
	apply := func(version byte) (noise string) {
		random := make([]byte, 300<<10)
		_, _ = rand.NewChaCha8([32]byte{version}).Read(random)
		noise = hex.EncodeToString(random)
		files := flow.Documents(configMap("large", noise), flow.Object("v1", "Secret", "login", fmt.Sprintf("stringData: {key: %s%d}", password, version)))
		printed, err := s.TryNave(files, "bundle", "big", "-f", "-", "--cluster-selector", "region=eu")
		rig.Must(t, err)
		s.Apply(printed)
		s.AwaitReady("bundle/big", "1 cluster")
		return noise
	}
	parts := func() []string {
		return strings.Fields(s.Kubectl("get", "configmaps,secrets", "-l", v1alpha1.LabelPartOf, "-o", "name"))
	}

	apply(1)
	first := parts()
	noise := apply(2)
	rig.Must(t,
		rig.Expect(rig.Get[corev1.ConfigMap](s.On(eu), "large").Data["key"] == noise, "the large ConfigMap did not arrive whole"),
		rig.Equal(password+"2", string(rig.Get[corev1.Secret](s.On(eu), "login").Data["key"])),
		rig.Expect(len(first) > 2, "want several parts, got %v", first))
	rig.Eventually(t, func() error {
		return rig.Equal(len(rig.Get[v1alpha1.Bundle](s, "big").Spec.ManifestsFrom), len(parts()))
	})
	for _, place := range []rig.Scene{s, s.On(eu)} {
		open := place.Kubectl("get", "assignments,controllerrevisions,events", "-A", "-o", "json")
		rig.Must(t, rig.Expect(!strings.Contains(open, password) && !strings.Contains(open, "Y29ycmVjdC1ob3Jz"), "the password shows on %s", place.Cluster))
	}

	s.Kubectl("delete", "bundle", "big")
	rig.Must(t, rig.Equal(0, len(parts())), s.On(eu).Absent("login", &corev1.Secret{}))
}

func TestPartsThatWerePrintedWithoutANamespaceAreDeletedToo(t *testing.T) {
	t.Parallel()
	s, other := fleet.Scene(t), fleet.Scene(t)
	apply := func(in rig.Scene, password string) {
		t.Helper()
		secret := flow.Object("v1", "Secret", "login", "stringData: {key: "+password+"}")
		printed, err := in.TryNave(secret, "bundle", "login", "-f", "-", "--cluster-selector", "region=eu", "--namespace=")
		rig.Must(t, err, rig.Expect(!strings.Contains(printed, "namespace:"), "the output names a namespace"))
		in.Apply(printed)
		in.AwaitReady("bundle/login")
	}
	parts := func(in rig.Scene) int {
		return len(strings.Fields(in.Kubectl("get", "secrets", "-l", v1alpha1.LabelPartOf, "-o", "name")))
	}

	apply(other, "first")
	apply(s, "first")
	apply(s, "second")
	rig.Eventually(t, func() error { return rig.Equal(1, parts(s)) })
	s.Kubectl("delete", "bundle", "login")
	rig.Must(t, rig.Equal(0, parts(s)), rig.Equal(1, parts(other)))
}

func TestAnOverrideChangesItsTargetOnItsClustersOnly(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	site := func(override string) string {
		return flow.Resource("Bundle", "site", "placement: {}", flow.List("overrides", "{clusters: ["+us+"], "+override+"}"),
			manifests(deployment("web", flow.Pods("web:1")), deployment("api", flow.Pods("api:1"))))
	}
	s.Apply(site("target: {kind: Deployment, name: web}, merge: {spec: {replicas: 3, " + flow.Pods("mirror/web:1") + "}}"))
	s.AwaitReady("bundle/site")
	rig.Must(t, rig.Equal([]int32{1, 3}, s.Shares("web")), rig.Equal([]int32{1, 1}, s.Shares("api")))
	web := rig.Await(s.On(us), "web", rig.Image("mirror/web:1"))

	for override, cause := range map[string]string{
		"target: {name: wbe}, merge: {spec: {replicas: 2}}":                 "target matches no object",
		"merge: {spec: {replicsa: 2}}":                                      "replicsa",
		"jsonPatch: [{op: replace, path: /spec/missing/field, value: '1'}]": "the path does not exist",
	} {
		s.Apply(site(override))
		s.AwaitStalled("bundle/site", "overrides[0]", us, cause)
		s.On(us).Untouched(web)
	}
}
