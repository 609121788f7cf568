package monitoring_test

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/config"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// argo judges a test's resources as Argo CD would.
type argo struct {
	rig.Scene
	settings map[string]string
}

// newArgo installs the health checks by the command that their file gives.
func newArgo(t *testing.T) argo {
	s := fleet.Scene(t)
	s.Kubectl("create", "configmap", "argocd-cm")
	s.Kubectl("patch", "configmap", "argocd-cm", "--patch-file", "../../config/argocd/health.yaml")
	return argo{Scene: s, settings: rig.Get[corev1.ConfigMap](s, "argocd-cm").Data}
}

func (a argo) script(kind string) string {
	return a.settings["resource.customizations.health.nave.dev_"+kind]
}

// judge runs a check in Argo CD's interpreter, which has no string library.
func (a argo) judge(object *unstructured.Unstructured) (health, message string) {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	lua.OpenTable(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	rig.Must(a.T, state.DoString(a.script(object.GetKind())))
	result := state.Get(-1)
	return state.GetField(result, "status").String(), lua.LVAsString(state.GetField(result, "message"))
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

func (a argo) await(kind, name, health string, words ...string) {
	a.T.Helper()
	rig.Eventually(a.T, func() error {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		if err := a.Fetch(name, object); err != nil {
			return err
		}
		got, message := a.judge(object)
		return errors.Join(rig.Expect(got == health, "want %s %s to be %s, got %s: %s", kind, name, health, got, message), rig.Mentions(message, words...))
	})
}

func (a argo) awaitAssignment(cluster, app, health string, words ...string) {
	a.T.Helper()
	argo{a.Mailbox(cluster), a.settings}.await("Assignment", a.AssignmentName("App", app), health, words...)
}

func shop(placement, template string, spec ...string) string {
	return flow.App("shop", placement, append(spec, flow.Components(flow.Component("web", template)))...)
}

func TestArgoCDHasACheckForEveryKind(t *testing.T) {
	t.Parallel()
	a := newArgo(t)
	files, err := fs.Glob(config.CRDs, "crd/*.yaml")
	// An Approval has no status. The other two only carry addresses between the hub and an agent, and have no conditions.
	files = slices.DeleteFunc(files, regexp.MustCompile("approvals|serviceindexes|servicelinks").MatchString)
	rig.Must(t, err, rig.Equal(len(files), len(a.settings)))
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		content, err := config.CRDs.ReadFile(file)
		rig.Must(t, err, yaml.Unmarshal(content, &crd))
		unseen := &unstructured.Unstructured{}
		unseen.SetKind(crd.Spec.Names.Kind)
		unseen.SetGeneration(1)
		rig.Must(t, rig.Expect(a.script(unseen.GetKind()) != "", "%s has no check", unseen.GetKind()))
		health, _ := a.judge(unseen)
		rig.Must(t, rig.Equal("Progressing", health))
	}
}

func TestArgoCDCallsNothingHealthyThatNobodyHasSeen(t *testing.T) {
	a := newArgo(t)
	a.Apply(shop(flow.On(eu), flow.Pods("shop:1")))
	a.await("App", "shop", "Healthy")
	a.await("SpokeCluster", eu, "Healthy")
	a.awaitAssignment(eu, "shop", "Healthy")

	start := a.Stop("hub")
	a.Apply(shop(flow.On(eu), flow.Pods("shop:2")))
	a.await("App", "shop", "Progressing", "this generation")
	start()
	a.await("App", "shop", "Healthy")

	a.Silence(eu)
	a.await("App", "shop", "Unknown", eu)
	a.await("SpokeCluster", eu, "Unknown")
	a.Apply(shop(flow.On(eu, us), flow.Pods("shop:3")))
	a.awaitAssignment(us, "shop", "Healthy")

	a.Nave("join", "new", "--print", "--no-deploy")
	a.await("SpokeCluster", "new", "Progressing", "heartbeat")
	a.Nave("leave", "new", "--now")
}

func TestArgoCDFollowsARollout(t *testing.T) {
	t.Parallel()
	a := newArgo(t)
	a.Apply(shop(flow.On(eu), flow.ManualPods("shop:1"), "rollout: {stages: [{name: all, requireApproval: true}]}"))
	a.await("App", "shop", "Suspended", "approv")
	a.Nave("rollout", "approve", "app/shop")
	pod := a.On(eu).AwaitPendingPod(rig.Of("web"))
	a.await("App", "shop", "Progressing")
	a.awaitAssignment(eu, "shop", "Progressing")
	a.On(eu).Play(pod, rig.Waiting("ImagePullBackOff", "no such image"))
	a.await("App", "shop", "Degraded", "ImagePullBackOff")
	a.awaitAssignment(eu, "shop", "Degraded", "ImagePullBackOff")
	a.On(eu).Play(pod, rig.Running())
	a.await("App", "shop", "Healthy")

	a.Nave("rollout", "pause", "app/shop")
	a.Apply(shop(flow.On(eu), flow.Pods("shop:2"), "rollout: {stages: [{name: all}]}"))
	a.await("App", "shop", "Suspended")
}

func TestArgoCDJudgesEachKindThatIsPlaced(t *testing.T) {
	t.Parallel()
	a := newArgo(t)
	for kind, spec := range map[string]string{
		"App":           flow.Components(flow.Component("web", flow.Pods("shop:1"))),
		"Bundle":        "manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]",
		"ClusterBundle": "manifests: [{apiVersion: v1, kind: Namespace, metadata: {name: from-git}}]",
		"WorkerPool":    flow.Pods("shell:1"),
		"Monitor":       "selector: {}, minReady: 0",
	} {
		a.Apply(flow.Resource(kind, "thing", "placement: "+flow.On("nowhere"), spec))
		a.await(kind, "thing", "Degraded")
		a.Apply(flow.Resource(kind, "thing", "placement: "+flow.On(eu), spec))
		a.await(kind, "thing", "Healthy")
	}
}

func TestArgoCDJudgesSessionsWorkflowsAndRuns(t *testing.T) {
	t.Parallel()
	a := newArgo(t)
	a.Apply(flow.Session("debug"))
	a.await("Session", "debug", "Degraded", "shells")
	a.Apply(flow.Pool(flow.On(us), 1, 2, flow.Pods("shell:1")))
	a.await("Session", "debug", "Healthy")
	a.Apply(flow.Session("debug", "ttl: 1s"))
	a.AwaitSession("debug", v1alpha1.SessionExpired)
	a.await("Session", "debug", "Healthy")

	step := func(name, needs string) string {
		return flow.Component(name, flow.ManualPods("step:1"), fmt.Sprintf("dependsOn: [%s]", needs))
	}
	a.Apply(flow.Workflow(flow.On(us), []string{step("a", "b"), step("b", "a")}))
	a.await("Workflow", "flow", "Degraded", "cycle")
	rig.Must(t, rig.Mentions(a.Nave("status", "workflow/flow"), "Stalled"))
	a.Apply(flow.Workflow(flow.On(us), []string{step("a", "")}))
	a.await("Workflow", "flow", "Healthy")

	for code, health := range []string{"Healthy", "Degraded"} {
		name := fmt.Sprint("exits-", code)
		a.Apply(flow.Run(name))
		pod := a.On(us).AwaitPendingPod(nil)
		a.await("WorkflowRun", name, "Progressing")
		a.On(us).Play(pod, rig.Exited(int32(code)))
		a.await("WorkflowRun", name, health)
	}
	a.Apply(flow.Run("held", "suspend: true"))
	a.await("WorkflowRun", "held", "Suspended")
	a.Apply(flow.Run("held", "suspend: true", "cancel: true"))
	a.await("WorkflowRun", "held", "Degraded")
}

func TestArgoCDCallsANotifierThatCannotDeliverDegraded(t *testing.T) {
	t.Parallel()
	a := newArgo(t)
	a.Apply(flow.Resource("Notifier", "chat", "secretName: absent"))
	a.await("Notifier", "chat", "Degraded", "no Secret absent")
}
