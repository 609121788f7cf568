//go:build kind

package release_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const spoke = "spoke-1"

func TestHelmInstallsUpgradesAndRemovesAFleet(t *testing.T) {
	t.Parallel()
	hub, agent := system(t, testbed.Hub), system(t, spoke)
	for _, cluster := range fleet.Clusters() {
		rig.Must(t, fleet.LoadImage(cluster, []byte(read(t, released(t, imageFile)))))
	}
	mustHelm(hub, "install", "nave", released(t, chartFile), "--create-namespace", "--set", "role=hub", "--wait")
	mustHelm(agent, "install", "nave", released(t, chartFile), "--create-namespace", "--set", "role=spoke", "--wait")
	hub.Nave("join", spoke, "--spoke-kubeconfig", fleet.Kubeconfig(spoke), "--hub-url", fleet.HubURL())
	hub.AwaitCluster(spoke, metav1.ConditionTrue)
	rig.Eventually(t, func() error {
		out, err := hub.TryNave("", "doctor")
		return rig.Expect(err == nil && !strings.Contains(out, "would install"), "%s%v", out, err)
	})

	t.Run("the commands leave it to Helm", func(t *testing.T) {
		_, errInit := hub.TryNave("", "init")
		_, errJoin := hub.TryNave("", "join", spoke, "--spoke-kubeconfig", fleet.Kubeconfig(spoke), "--hub-url", fleet.HubURL(), "--image", "nave:2")
		rig.Must(t, rig.Fails(errInit, "helm upgrade"), rig.Fails(errJoin, "helm upgrade"))
	})
	t.Run("--wait waits for the fleet, and fails when it stalls", waitsForAnApp)

	s := fleet.Scene(t)
	before := startWork(s)
	upgradeBothWays(s, func() { rig.Must(t, rig.Equal(before, podsOf(s))) })

	t.Log("The hub becomes a spoke too, by a printed enrolment")
	mustHelm(hub, "upgrade", "nave", released(t, chartFile), "--set", "role=both", "--wait")
	hub.Apply(hub.Nave("join", "self", "--print", "--enrol-only", "--hub-url", "https://kubernetes.default.svc"))
	hub.AwaitCluster("self", metav1.ConditionTrue)

	t.Log("Uninstalling stops no work, and deletes no resource")
	for _, cluster := range []rig.Scene{hub, agent} {
		mustHelm(cluster, "uninstall", "nave", "--wait")
	}
	agent.AwaitGone("nave-spoke", &appsv1.Deployment{})
	rig.Must(t, rig.Equal(before, podsOf(s)), rig.Expect(rig.Get[v1alpha1.App](s, "work").DeletionTimestamp == nil, "the App is being deleted"))
}

func waitsForAnApp(t *testing.T) {
	s := fleet.Scene(t)
	install := helm(s, "install", "shop", "testdata/shop", "--wait", "--timeout", "10m")
	ended := make(chan error, 1)
	rig.Must(t, install.Start())
	go func() { ended <- install.Wait() }()

	rig.Eventually(t, func() error {
		_, err := s.On(spoke).TryKubectl("", "exec", "deploy/shop-web", "--", "true")
		return err
	})
	s.AwaitNotReady("app/shop")
	rig.Must(t, rig.Expect(len(ended) == 0, "Helm has not waited"))
	s.On(spoke).Kubectl("exec", "deploy/shop-web", "--", "touch", "/dev/shm/open")
	rig.Must(t, <-ended)
	rig.Must(t, rig.Equal(1, rig.Get[v1alpha1.App](s, "shop").Status.Summary.Ready))

	const broken = "image=missing:1,pull=Never,deadline=8s"
	_, errUpgrade := tryHelm(s, "upgrade", "shop", "testdata/shop", "--wait", "--timeout", "10m", "--set", broken)
	_, errInstall := tryHelm(fleet.Scene(t), "install", "shop", "testdata/shop", "--wait", "--timeout", "10m", "--set", broken)
	for _, err := range []error{errUpgrade, errInstall} {
		rig.Must(t, rig.Fails(err, "status: Failed", spoke))
		rig.Must(t, rig.Expect(!strings.Contains(err.Error(), "deadline exceeded"), "Helm has waited for its timeout: %v", err))
	}
}

func sleeper(script string) string {
	return fmt.Sprintf("template: {spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: 'busybox:1.37', command: [sh, -c, %q]}]}}", script)
}

// startWork returns the pods of a resource of each kind that has some.
func startWork(s rig.Scene) map[string]string {
	const forever = "exec sleep infinity"
	s.Apply(flow.Documents(
		flow.App("work", flow.On(spoke), flow.Components(
			flow.Component("migrate", "type: Job", sleeper("true")),
			flow.Component("db", "type: StatefulSet", sleeper(forever)),
			flow.Component("web", sleeper(forever), "configs: [{name: site, mountPath: /www, files: {index: Hello}}]"))),
		flow.Resource("Bundle", "plain", "placement: "+flow.On(spoke),
			"manifests: [{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {containers: [{name: main, image: 'busybox:1.37', command: [sleep, infinity]}]}}]"),
		flow.Pool(flow.On(spoke), 1, 2, sleeper(forever)),
		flow.Session("debug"),
		flow.Workflow(flow.On(spoke), []string{flow.Component("long", sleeper(forever))}),
		flow.Run("going")))
	s.AwaitReady("app/work")
	s.AwaitReady("bundle/plain")
	s.AwaitSession("debug", v1alpha1.SessionActive)
	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 1, Claimed: 1})
	var pods map[string]string
	rig.Eventually(s.T, func() error {
		pods = podsOf(s)
		return rig.Expect(len(pods) == 7 && !strings.Contains(fmt.Sprint(pods), "Pending"), "want 7 pods that have started, got %v", pods)
	})
	return pods
}

// podsOf describes the spoke's pods by what would change with a restart.
func podsOf(s rig.Scene) map[string]string {
	pods := map[string]string{}
	for _, pod := range s.On(spoke).Pods(nil) {
		pods[pod.Name] = fmt.Sprint(pod.UID, " ", pod.Status.Phase)
		for _, container := range pod.Status.ContainerStatuses {
			pods[pod.Name] += " " + container.ContainerID
		}
	}
	return pods
}

// upgradeBothWays changes to this checkout's chart and binary with the hub first, and to the release with the agent first.
func upgradeBothWays(s rig.Scene, check func()) {
	binary, err := testbed.BuildNave(s.T.Context())
	rig.Must(s.T, err)
	var image string
	for _, cluster := range fleet.Clusters() {
		image, err = fleet.LoadProgram(cluster, binary)
		rig.Must(s.T, err)
	}
	repository, tag, _ := strings.Cut(image, ":")
	current := []string{filepath.Join(checkout, "config"), "--set", "image.repository=" + repository + ",image.tag=" + tag}
	release := []string{filepath.Join(distDir, chartFile), "--set", "image.repository=nave,image.tag=" + version}

	for i, step := range []struct {
		cluster string
		chart   []string
	}{{testbed.Hub, current}, {spoke, current}, {spoke, release}, {testbed.Hub, release}} {
		target := s.On(step.cluster).In("nave-system")
		old := target.Pods(nil)[0]
		mustHelm(target, append([]string{"upgrade", "nave", "--reset-then-reuse-values", "--wait"}, step.chart...)...)
		target.AwaitGone(old.Name, &old)

		// A change that goes all the way shows that the new process has taken up its work.
		s.Apply(flow.Resource("Bundle", "probe", "placement: "+flow.On(spoke),
			fmt.Sprintf("manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: probe}, data: {step: '%d'}}]", i)))
		s.AwaitReady("bundle/probe")
		s.AwaitReady("app/work")
		rig.Eventually(s.T, func() error {
			_, err := s.TryNave("", "shell", "debug", "--", "true")
			return err
		})
		check()
	}
}
