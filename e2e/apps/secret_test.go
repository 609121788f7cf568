package apps_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/names"
)

func secret(name, value string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {key: " + value + "}}\n---\n"
}

func using(name string) string {
	return flow.Pods("a:1", "envFrom: [{secretRef: {name: "+name+"}}]")
}

// secretOf returns the Secret that a component's pods are given.
func secretOf(s rig.Scene, deployment string) *corev1.Secret {
	s.T.Helper()
	return rig.Get[corev1.Secret](s, rig.Get[appsv1.Deployment](s, deployment).Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name)
}

func awaitNewRevision(s rig.Scene, before string) {
	s.T.Helper()
	rig.Await(s, "shop", func(shop *v1alpha1.App) error {
		return rig.Expect(shop.Status.Revision != before, "the revision is still %s", before)
	})
	s.AwaitReady("app/shop")
}

func TestAChangedSecretRestartsExactlyItsUsersAndShowsNowhere(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	const value = "correct-horse-battery"
	s.Apply(secret("db", "first") + secret("other", "same") +
		flow.App("shop", flow.On(canary), flow.Components(flow.Component("api", using("db")), flow.Component("web", using("other")))))
	revision := s.AwaitReady("app/shop").Revision
	old, web := secretOf(spoke, "shop-api"), rig.Get[appsv1.Deployment](spoke, "shop-web")

	s.Kubectl("label", "secret", "other", "team=a")
	s.Apply(secret("db", value))
	awaitNewRevision(s, revision)
	rig.Must(t, rig.Mentions(string(secretOf(spoke, "shop-api").Data["key"]), value))
	spoke.Untouched(web)
	spoke.AwaitGone(old.Name, &corev1.Secret{})

	visible := s.Kubectl("get", "apps,controllerrevisions,events", "-o", "json") +
		s.Mailbox(canary).Kubectl("get", "assignment", s.AssignmentName("App", "shop"), "-o", "json") +
		spoke.In(names.SystemNamespace).Kubectl("get", "assignment", s.AssignmentName("App", "shop"), "-o", "json")
	for _, cluster := range fleet.Clusters() {
		log, err := os.ReadFile(fleet.LogFile(cluster))
		rig.Must(t, err)
		visible += string(log)
	}
	for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
		rig.Must(t, rig.Expect(!strings.Contains(visible, form), "the Secret's value is visible as %s", form))
	}

	s.Kubectl("delete", "secret", "other")
	s.AwaitStalled("app/shop", "SourceMissing", "other")
	spoke.Untouched(web)

	s.Kubectl("delete", "app", "shop")
	parts := "nave.dev/share-of=" + names.OwnerID(v1alpha1.ResourceID{Kind: "App", Namespace: s.Namespace, Name: "shop"})
	rig.Eventually(t, func() error {
		left := s.Kubectl("get", "secrets", "-A", "-l", parts, "-o", "name") + spoke.Kubectl("get", "secrets", "-A", "-l", parts, "-o", "name") +
			s.Kubectl("get", "secrets", "-l", "nave.dev/revision-of", "-o", "name") + spoke.Kubectl("get", "secrets", "-o", "name")
		return rig.Expect(left == "", "copies are left: %s", left)
	})
}

func TestEveryKindOfReferenceFollowsButNeverAClustersOwn(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(canary)
	rig.Await[corev1.ConfigMap](s, "kube-root-ca.crt")
	s.Apply(secret("env", "a") + secret("volume", "b") + secret("projected", "c") + secret("pull", "d") +
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: e}}\n---\n" +
		"{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}}\n---\n" +
		flow.App("shop", flow.On(canary), flow.Components(flow.Component("web", `template: {spec: {
    imagePullSecrets: [{name: pull}],
    containers: [{name: main, image: 'a:1', envFrom: [{configMapRef: {name: settings}}], env: [{name: A, valueFrom: {secretKeyRef: {name: env, key: key}}}]}],
    volumes: [{name: a, secret: {secretName: volume}}, {name: b, secret: {secretName: token, optional: true}},
      {name: c, projected: {sources: [{secret: {name: projected}}, {configMap: {name: kube-root-ca.crt}}]}}]}}`))))
	s.AwaitReady("app/shop")

	pod := rig.Get[appsv1.Deployment](spoke, "shop-web").Spec.Template.Spec
	for value, name := range map[string]string{
		"a": pod.Containers[0].Env[0].ValueFrom.SecretKeyRef.Name,
		"b": pod.Volumes[0].Secret.SecretName,
		"c": pod.Volumes[2].Projected.Sources[0].Secret.Name,
		"d": pod.ImagePullSecrets[0].Name,
	} {
		rig.Must(t, rig.Expect(string(rig.Get[corev1.Secret](spoke, name).Data["key"]) == value, "want %s in %s", value, name))
	}
	rig.Must(t,
		rig.Expect(rig.Get[corev1.ConfigMap](spoke, pod.Containers[0].EnvFrom[0].ConfigMapRef.Name).Data["key"] == "e", "the ConfigMap differs"),
		rig.Expect(pod.Volumes[1].Secret.SecretName == "token" && pod.Volumes[2].Projected.Sources[1].ConfigMap.Name == "kube-root-ca.crt",
			"the hub's own token or CA has travelled: %+v", pod.Volumes))
}

func TestAMissingSecretNamesItselfAndMayComeFromTheSpoke(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(canary), flow.Components(flow.Component("api", using("local")))))
	s.AwaitNotReady("app/shop", canary, "api", "Secret local", s.Namespace, "on the hub or on this cluster")

	s.On(canary).Apply(secret("local", "theirs"))
	s.AwaitReady("app/shop")
	rig.Must(t, rig.Expect(secretOf(s.On(canary), "shop-api").Name == "local", "want the spoke's own Secret"))
}

func TestAGeneratedSecretIsTheSameEverywhereAndForGood(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	shop := func(keys string, spec ...string) string {
		return flow.App("shop", flow.On(prodA, prodB), append(spec, "generatedSecrets: [{name: db, length: 40, keys: "+keys+"}]", flow.Components(flow.Component("api", using("db"))))...)
	}
	s.Apply(shop("[password]"))
	s.AwaitReady("app/shop")
	original := rig.Get[corev1.Secret](s, "db")
	password := string(original.Data["password"])
	everywhere := func() {
		t.Helper()
		s.AwaitReady("app/shop")
		for _, found := range []*corev1.Secret{rig.Await[corev1.Secret](s, "db"), secretOf(s.On(prodA), "shop-api"), secretOf(s.On(prodB), "shop-api")} {
			rig.Must(t, rig.Expect(len(password) == 40 && string(found.Data["password"]) == password, "%s has another password", found.Name))
		}
	}
	everywhere()
	s.Delete(original)
	everywhere()
	s.Apply(shop("[password, salt]"))
	everywhere()

	s.Kubectl("delete", "app", "shop")
	s.Apply(shop("[password, salt]", "deletionPolicy: DeleteAll"))
	everywhere()
	s.Kubectl("delete", "app", "shop")
	s.AwaitGone("db", &corev1.Secret{})
}
