package bundles_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestARefusalReadsAsOneSentence(t *testing.T) {
	t.Parallel()
	const hostPID = "hostPID: true, containers: [{name: main, image: a}]"
	const advice = "pod-security.kubernetes.io/enforce=privileged --overwrite`"
	for name, c := range map[string]struct {
		manifest string
		words    []string
	}{
		"types":    {deployment("web", flow.Pods("a:1", "env: [{name: A, value: 1}]"), "replicas: '2'"), []string{"Invalid: spec.", "expected"}},
		"quantity": {deployment("web", flow.Pods("a:1", "resources: {limits: {cpu: 1x}}")), []string{"Invalid: ", "such as 500m"}},
		"causes": {
			flow.Object("apps/v1", "Deployment", "web", "spec: {replicas: -1, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: c}}}}"),
			[]string{"Invalid: spec.replicas", "; spec.template.metadata.labels: `selector` does not match"},
		},
		"pod":      {flow.Object("v1", "Pod", "web", "spec: {"+hostPID+"}"), []string{"violates PodSecurity", advice}},
		"workload": {deployment("web", "template: {spec: {"+hostPID+"}}"), []string{"FailedCreate: violates PodSecurity", advice}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := fleet.Scene(t)
			s.Apply(bundle("shop", manifests(c.manifest)))
			message := meta.FindStatusCondition(s.AwaitNotReady("bundle/shop", c.words...).Conditions, v1alpha1.ConditionReady).Message
			for _, debris := range []string{"\n", `\n`, "errors:", ": :", "{", "is forbidden"} {
				rig.Must(t, rig.Expect(!strings.Contains(message, debris), "%q has %q", message, debris))
			}
		})
	}
}

func TestAPolicysDenialReadsAsOneSentence(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.On(eu).Deny("serviceaccounts", "an account is immutable")
	s.Apply(bundle("shop", manifests(flow.Object("v1", "ServiceAccount", "robot"))))
	s.AwaitStalled("bundle/shop", "Invalid: ValidatingAdmissionPolicy", "an account is immutable")
}

func TestTheAgentsOwnPodSecurityRefusalSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.On(eu).Apply(flow.Object("v1", "Namespace", s.Namespace+", labels: {"+v1alpha1.LabelTenant+": 'true'}"))
	s.Apply(bundle("shop", manifests(deployment("web", "template: {spec: {hostPID: true, containers: [{name: main, image: a}]}}"))))
	s.AwaitNotReady("bundle/shop", "nave enforces that level", "change the manifest",
		"`kubectl label namespace "+s.Namespace+" pod-security.kubernetes.io/enforce=privileged --overwrite`")
}

func TestASuggestedCommandCanBePasted(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(bundle("shop", manifests(configMap("page", "a")), "rollout: {stages: [{name: all, requireApproval: true}]}"))
	message := meta.FindStatusCondition(s.AwaitNotReady("bundle/shop", "`nave rollout approve").Conditions, v1alpha1.ConditionReady).Message
	command := strings.Fields(strings.Split(message, "`")[1])
	s.In("default").Nave(command[1:]...)
	s.AwaitReady("bundle/shop")
}
