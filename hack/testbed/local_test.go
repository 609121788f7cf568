package testbed_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"nave.dev/nave/hack/testbed"
)

const spoke = "spoke-1"

// The cases share a fleet because starting one is most of their cost.
func TestLocalClustersBehaveLikeRealOnes(t *testing.T) {
	fleet, err := testbed.Up(t.Context(), testbed.Options{Spokes: 1, Bare: true})
	must(t, err)
	t.Cleanup(func() { must(t, fleet.Down(t.Context())) })

	t.Run("a Deployment becomes available", func(t *testing.T) { deploymentBecomesAvailable(t, fleet) })
	t.Run("a Job completes", func(t *testing.T) { jobCompletes(t, fleet) })
	t.Run("a manual pod is left alone until it is deleted", func(t *testing.T) { manualPodIsLeftAlone(t, fleet) })
	t.Run("an added node runs pods", func(t *testing.T) { addedNodeRunsPods(t, fleet) })
	t.Run("a token has only its account's rights", func(t *testing.T) { tokenIsConfined(t, fleet) })
	t.Run("the audit log holds writes and no reads", func(t *testing.T) { auditLogHoldsWrites(t, fleet) })
	t.Run("data survives the API server", func(t *testing.T) { dataSurvivesAPIServer(t, fleet) })
}

func deploymentBecomesAvailable(t *testing.T, fleet *testbed.Fleet) {
	deployments := clientOf(t, fleet, spoke).AppsV1().Deployments("default")
	labels := map[string]string{"app": "web"}
	_, err := deployments.Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(3)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	eventually(t, "three available replicas", func() bool {
		web, err := deployments.Get(t.Context(), "web", metav1.GetOptions{})
		return err == nil && web.Status.AvailableReplicas == 3
	})
}

func jobCompletes(t *testing.T, fleet *testbed.Fleet) {
	jobs := clientOf(t, fleet, spoke).BatchV1().Jobs("default")
	spec := podSpec()
	spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := jobs.Create(t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "once"},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: spec}},
	}, metav1.CreateOptions{})
	must(t, err)
	eventually(t, "the Job's completion", func() bool {
		job, err := jobs.Get(t.Context(), "once", metav1.GetOptions{})
		return err == nil && job.Status.CompletionTime != nil
	})
}

func manualPodIsLeftAlone(t *testing.T, fleet *testbed.Fleet) {
	client := clientOf(t, fleet, spoke)
	pods := client.CoreV1().Pods("default")
	manual := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "manual", Labels: map[string]string{testbed.ManualLabel: "true"}},
		Spec:       podSpec(),
	}
	manual.Spec.NodeName = "node-1"
	_, err := pods.Create(t.Context(), manual, metav1.CreateOptions{})
	must(t, err)

	// kwok sees pods in order, so it has passed over the first by the time that it has started a second.
	runPod(t, client, "witness", "node-1")
	manual, err = pods.Get(t.Context(), "manual", metav1.GetOptions{})
	must(t, err)
	if manual.Status.Phase != corev1.PodPending {
		t.Errorf("the manual pod is %s, want Pending", manual.Status.Phase)
	}

	must(t, pods.Delete(t.Context(), "manual", metav1.DeleteOptions{}))
	eventually(t, "the pod's removal", func() bool {
		_, err := pods.Get(t.Context(), "manual", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func addedNodeRunsPods(t *testing.T, fleet *testbed.Fleet) {
	client := clientOf(t, fleet, spoke)
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3"), corev1.ResourcePods: resource.MustParse("5")}
	_, err := client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "added"},
		Status:     corev1.NodeStatus{Capacity: capacity, Allocatable: capacity},
	}, metav1.CreateOptions{})
	must(t, err)
	runPod(t, client, "on-added", "added")

	nodes, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	must(t, err)
	var cpus int64
	for _, node := range nodes.Items {
		cpus += node.Status.Allocatable.Cpu().Value()
	}
	if cpus != 8+8+3 {
		t.Errorf("the nodes have %d CPUs, want 19", cpus)
	}
}

func tokenIsConfined(t *testing.T, fleet *testbed.Fleet) {
	token, err := clientOf(t, fleet, testbed.Hub).CoreV1().ServiceAccounts("default").
		CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	config, err := fleet.RESTConfig(testbed.Hub)
	must(t, err)
	config = rest.AnonymousClientConfig(config)
	config.BearerToken = token.Status.Token

	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "system:serviceaccount:default:default") {
		t.Errorf("listing Secrets returned %v, want Forbidden for the account", err)
	}
}

func auditLogHoldsWrites(t *testing.T, fleet *testbed.Fleet) {
	_, err := clientOf(t, fleet, testbed.Hub).CoreV1().ConfigMaps("default").
		Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "audited"}}, metav1.CreateOptions{})
	must(t, err)
	var log []byte
	eventually(t, "the write's audit event", func() bool {
		log, _ = os.ReadFile(fleet.AuditLog(testbed.Hub))
		return strings.Contains(string(log), `"name":"audited"`)
	})
	if n := strings.Count(string(log), `"name":"audited"`); n != 1 {
		t.Errorf("one write made %d events", n)
	}
	if strings.Contains(string(log), `"verb":"get"`) {
		t.Error("the audit log holds reads")
	}
}

func dataSurvivesAPIServer(t *testing.T, fleet *testbed.Fleet) {
	configMaps := clientOf(t, fleet, testbed.Hub).CoreV1().ConfigMaps("default")
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{})
	must(t, err)

	must(t, fleet.StopAPIServer(t.Context(), testbed.Hub))
	if _, err := configMaps.Get(t.Context(), "kept", metav1.GetOptions{}); err == nil {
		t.Error("a stopped API server answered")
	}
	must(t, fleet.StartAPIServer(t.Context(), testbed.Hub))
	_, err = configMaps.Get(t.Context(), "kept", metav1.GetOptions{})
	must(t, err)
}

func runPod(t *testing.T, client kubernetes.Interface, name, node string) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: podSpec()}
	pod.Spec.NodeName = node
	_, err := client.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	eventually(t, "pod "+name+" to run", func() bool {
		pod, err := client.CoreV1().Pods("default").Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && pod.Status.Phase == corev1.PodRunning
	})
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox:1.37"}}}
}

func clientOf(t *testing.T, fleet *testbed.Fleet, name string) kubernetes.Interface {
	t.Helper()
	config, err := fleet.RESTConfig(name)
	must(t, err)
	return kubernetes.NewForConfigOrDie(config)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		return holds(), nil
	})
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
