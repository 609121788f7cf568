package sources_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/origin"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/tunnel"
)

// planned is all that `nave plan` tells its user.
type planned struct {
	Output string
	Code   int
}

func planOf(s rig.Scene, file string, flags ...string) planned {
	s.T.Helper()
	output, err := s.TryNave(file, append([]string{"plan", "-f", "-"}, flags...)...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		_, complaint, _ := strings.Cut(err.Error(), exit.Error())
		return planned{output + complaint, exit.ExitCode()}
	}
	rig.Must(s.T, err)
	return planned{Output: output}
}

// wantSamePlan waits until a user's plan is the admin's, since the gateway answers from a cache. The plan has to mention the words.
func wantSamePlan(s rig.Scene, as, file string, code int, words ...string) (output string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		got := planOf(s, file, as)
		output = got.Output
		return errors.Join(rig.Equal(planOf(s, file), got), rig.Expect(got.Code == code, "want the exit code %d, got %+v", code, got), rig.Mentions(output, words...))
	})
	return output
}

func shop(password string, spec ...string) string {
	return flow.Documents(flow.Object("v1", "Secret", "shop", "stringData: {password: "+password+"}"), flow.App("shop", "{replicaMode: Divide}", append(spec,
		flow.Components(flow.Component("web", "replicas: 4", flow.Pods("web:1", "envFrom: [{secretRef: {name: shop}}]"))))...))
}

func TestAnEditorsPlanAndExplanationAreTheAdmins(t *testing.T) {
	t.Parallel()
	s, server := scene(t)
	editor := s.Grant("edit", s.Namespace)
	rig.Await[corev1.ServiceAccount](s, tunnel.DefaultAccount)
	wantSamePlan(s, editor, shop("first-value"), 1, eu, us, "Deployment")
	rig.Must(t, s.Absent(tunnel.ViewAccount, &corev1.ServiceAccount{}))

	// The Secret token is unchanged only for a plan that has read the value which the hub made up.
	token := origin.Files{"templates/token.yaml": flow.Object("v1", "Secret", "token", "stringData: {password: '{{ randAlphaNum 24 }}'}")}
	server.Publish(database("1.0.0", token))
	server.Publish(database("1.1.0", token))
	chart := func(version string) string {
		return flow.Documents(bundle("db", helm(server.Repository(), version, withLogin)))
	}
	s.Apply(shop("first-value") + chart("1.0.0"))
	s.AwaitReady("app/shop")
	s.AwaitReady("bundle/db")
	wantSamePlan(s, editor, shop("first-value")+chart("1.0.0"), 0)
	rig.Must(t, rig.Equal(s.Nave("explain", "app/shop"), s.Nave("explain", "app/shop", editor)))

	changed := shop("second-value", "rollout: {stages: [{name: first, clusterSelector: {matchLabels: {tier: canry}}}]}", "overrides: [{clusters: [spoke-l], merge: {}}]")
	output := wantSamePlan(s, editor, changed+chart("1.1.0"), 1, "Secret", "1.1.0",
		"spec.rollout.stages[0]: of the clusters that admit this namespace, none matches tier=canry", "spec.overrides[0]", "none is named spoke-l")
	for _, hidden := range []string{"first-value", "second-value", passwords(s, "db")[0], s.Namespace + "/token"} {
		rig.Must(t, rig.Expect(!strings.Contains(output, hidden), "the plan shows %s:\n%s", hidden, output))
	}
	for _, format := range []string{"markdown", "json"} {
		rig.Must(t, rig.Equal(planOf(s, changed, "-o", format), planOf(s, changed, "-o", format, editor)))
	}

	wantSamePlan(s, editor, flow.Documents(flow.Object("v1", "Secret", "shop", "stringData: {password: third-value}")), 1, "app/shop")
	wantSamePlan(s, editor, flow.Documents(bundle("elsewhere", helm(open(t).Repository(), "1.0.0"))), 2, "allowed-urls")
	wantSamePlan(s, editor, flow.Documents(bundle("picked", "select: [{apiVersion: v1, kind: Service, name: web}]")), 1, "cannot be selected")

	viewers := planOf(s, changed, s.Grant("view", s.Namespace))
	_, drainErr := s.TryNave("", "plan", "--drain", eu, editor)
	rig.Must(t, rig.Equal(2, viewers.Code), rig.Mentions(viewers.Output, "for that right"), rig.Fails(drainErr, "read the fleet"))
}

// It changes a cluster, so it runs alone.
func TestAnEditorsPlanKeepsEachNamespaceToItsClusters(t *testing.T) {
	s, server := scene(t)
	other := fleet.Scene(t)
	s.ResetAtEnd(us)
	s.Patch(rig.Get[v1alpha1.SpokeCluster](s, us),
		`{"spec":{"vars":{"customer":"classified"},"namespaceSelector":{"matchLabels":{"`+corev1.LabelMetadataName+`":"`+other.Namespace+`"}}}}`)
	rig.Await(s, us, func(c *v1alpha1.SpokeCluster) error { return rig.Equal(c.Generation, c.Status.ObservedGeneration) })
	editor := s.Grant("edit", s.Namespace)
	s.GrantTo(editor, "edit", other.Namespace)
	in := func(s rig.Scene, spec string) string {
		return flow.Resource("App", "shop, namespace: "+s.Namespace, "placement: "+spec, flow.Components(flow.Component("web", flow.Pods("web:1"))))
	}
	wantSamePlan(s.In(""), editor, flow.Documents(in(s, "{}"), in(other, "{}")), 1, "on 1 cluster: "+eu, "on 2 clusters")
	output := wantSamePlan(s, editor, flow.Documents(in(s, "{count: 2}")), 1, "NotEnoughClusters")
	rig.Must(t, rig.Expect(!strings.Contains(output, us), "the plan names %s:\n%s", us, output))

	server.Publish(origin.Chart{Name: "web", Version: "1.0.0", Files: origin.Files{"templates/web.yaml": `{{ fail (print "saw " .Values.customer) }}`}})
	s.Apply(bundle("curious", helm(server.Repository(), "1.0.0", withLogin), "values: {customer: '${nave.var.customer:-nobody}'}"))
	s.AwaitStalled("bundle/curious", "saw nobody")
}

// It stops the hub, so it runs alone.
func TestWithNoGatewayAnEditorGetsNoPlanAndTheStatusAsExplanation(t *testing.T) {
	s := fleet.Scene(t)
	editor := s.Grant("edit", s.Namespace)
	s.Apply(shop("value"))
	s.AwaitReady("app/shop")
	rig.Await[corev1.ServiceAccount](s, tunnel.ViewAccount)
	s.Stop(testbed.Hub)
	got := planOf(s, shop("value"), editor)
	rig.Must(t, rig.Equal(2, got.Code), rig.Mentions(got.Output, "you may not read the whole fleet", "gateway", "nave hub"),
		rig.Mentions(s.Nave("explain", "app/shop", editor), eu, "only what its status says", "gateway"))
}
