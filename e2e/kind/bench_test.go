//go:build kind

package kind_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// BenchmarkShell takes turns between a warm shell through the hub, and a cold pod made straight on the spoke with its
// image there already. Each starts on a settled cluster, and ends with `echo hi` run by a fresh process.
func BenchmarkShell(b *testing.B) {
	s := warm(b, canary)
	spoke := s.On(canary)
	settle := func() {
		s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 2})
		rig.Eventually(b, func() error {
			var pods corev1.PodList
			rig.Must(b, spoke.Client().List(b.Context(), &pods, client.InNamespace(s.Namespace)))
			return rig.Equal(2, len(pods.Items))
		})
	}
	var warmTimes, coldTimes []time.Duration
	for b.Loop() {
		settle()
		start := time.Now()
		rig.Must(b, rig.Equal("hi\n", s.Nave("shell", "--pool", "shells", "--", "echo", "hi")))
		warmTimes = append(warmTimes, time.Since(start))

		settle()
		start = time.Now()
		pod := startColdPod(spoke)
		rig.Must(b, rig.Equal("hi\n", spoke.Kubectl("exec", pod.Name, "--", "echo", "hi")))
		coldTimes = append(coldTimes, time.Since(start))
		spoke.Delete(pod)
	}
	report(b, warmTimes, coldTimes)
}

// BenchmarkChain takes turns between ten steps in a row that each run `true`, in warm workers and in pods of their own.
// It times `nave run --follow`.
func BenchmarkChain(b *testing.B) {
	s := fleet.Scene(b)
	s.Apply(flow.Pool(flow.On(canary), 10, 20, flow.Pods(busybox)))
	chain := func(step func(name, script string, fields ...string) string) time.Duration {
		steps := []string{step("s0", "true")}
		for i := range 9 {
			steps = append(steps, step(fmt.Sprint("s", i+1), "true", fmt.Sprintf("dependsOn: [s%d]", i)))
		}
		s.Apply(flow.Workflow(flow.On(canary), steps))
		s.Kubectl("delete", "workflowruns", "--all")
		s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 10})
		start := time.Now()
		s.Nave("run", "flow", "--follow")
		return time.Since(start)
	}
	var warmTimes, coldTimes []time.Duration
	for b.Loop() {
		warmTimes, coldTimes = append(warmTimes, chain(pooled)), append(coldTimes, chain(cold))
	}
	report(b, warmTimes, coldTimes)
}

func report(b *testing.B, warmTimes, coldTimes []time.Duration) {
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2].Milliseconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(warmTimes), "warm-ms")
	b.ReportMetric(median(coldTimes), "cold-ms")
	b.ReportMetric(median(warmTimes)/median(coldTimes), "warm/cold")
}

// startColdPod returns as soon as a watch says that the pod runs.
func startColdPod(s rig.Scene) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, GenerateName: "cold-"}, Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		AutomountServiceAccountToken:  new(false),
		Containers:                    []corev1.Container{{Name: "main", Image: busybox, Command: []string{"sleep", "infinity"}}},
	}}
	rig.Must(s.T, s.Client().Create(s.T.Context(), pod))
	changes, err := s.Client().Watch(s.T.Context(), &corev1.PodList{}, client.InNamespace(s.Namespace), client.MatchingFields{"metadata.name": pod.Name})
	rig.Must(s.T, err)
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if seen, is := change.Object.(*corev1.Pod); is && seen.Status.Phase == corev1.PodRunning {
			break
		}
	}
	return pod
}
