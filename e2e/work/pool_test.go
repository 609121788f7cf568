package work_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

func TestTheSampleKeepsWorkersWarmScalesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(s.Sample("shell.yaml"))
	session := s.AwaitSession("debug", v1alpha1.SessionActive)
	s.AwaitReady("workerpool/shells", "2 clusters")
	pool := s.AwaitWorkers("shells", counts{Idle: 4, Claimed: 1})
	worker := rig.Get[corev1.Pod](s.On(session.Status.Cluster), session.Status.Pod)
	rig.Must(t,
		rig.Equal(v1alpha1.ClusterWorkers{Cluster: session.Status.Cluster, WorkerCounts: counts{Idle: 2, Claimed: 1}}, pool.Status.Workers[0]),
		rig.Expect(len(worker.Spec.Containers[0].Command) > 0 && len(worker.Spec.Volumes)+len(worker.OwnerReferences) == 0, "got the worker %+v", worker),
		rig.Mentions(s.Nave("status"), "workerpool/shells", "debug", "Active"))

	s.Kubectl("scale", "workerpool/shells", "--replicas=3")
	s.AwaitWorkers("shells", counts{Idle: 6, Claimed: 1})
	s.Kubectl("scale", "workerpool/shells", "--replicas=0")
	scaled := s.AwaitWorkers("shells", counts{Claimed: 1})
	_, err := s.TryKubectl("", "scale", "workerpool/shells", "--replicas=11")
	rig.Must(t, rig.Fails(err, "minIdle is more than maxWorkers"), rig.Equal(pool.Status.Revision, scaled.Status.Revision))

	s.Kubectl("delete", "workerpool", "shells")
	s.AwaitSession("debug", v1alpha1.SessionActive)
	rig.Must(t, rig.Equal(1, len(s.On(eu).Pods(workers))+len(s.On(us).Pods(workers))))
	s.Kubectl("delete", "session", "debug")
	rig.Must(t, rig.Equal(0, len(s.On(eu).Pods(workers))+len(s.On(us).Pods(workers))))
}

func TestAnUpdateGoesByStagesAndSparesClaimedWorkers(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	override := "overrides: [{clusters: [" + us + "], merge: {minIdle: 2}}]"
	s.Apply(flow.Pool("{}", 1, 2, flow.Pods("shell:1"), override))
	claimed := open(s, "debug", "placement: "+flow.On(eu)).Status.Pod
	s.AwaitWorkers("shells", counts{Idle: 3, Claimed: 1})
	images := func(cluster string) (all []string) {
		for _, pod := range unclaimed(s.On(cluster)) {
			all = append(all, pod.Spec.Containers[0].Image)
		}
		return all
	}

	s.Apply(flow.Pool("{}", 1, 2, flow.Pods("shell:2"), override, "rollout: {stages: [{name: first, clusters: ["+eu+"]}, {name: then, requireApproval: true}]}"))
	s.AwaitNotReady("workerpool/shells", "approv")
	rig.Must(t, rig.Equal([]string{"shell:2"}, images(eu)), rig.Equal([]string{"shell:1", "shell:1"}, images(us)))
	s.Nave("rollout", "approve", "workerpool/shells")
	s.AwaitReady("workerpool/shells")
	rig.Must(t, rig.Equal([]string{"shell:2", "shell:2"}, images(us)), rig.Equal(claimed, s.AwaitSession("debug", v1alpha1.SessionActive).Status.Pod))
}

func TestATemplateThatCannotStartIsBackedOffAndLeavesThePoolWorking(t *testing.T) {
	t.Parallel()
	s := warm(t, 1, 5)
	spoke := s.On(eu)
	s.Apply(flow.Pool(flow.On(eu), 1, 5, flow.ManualPods("shell:2")))
	first := spoke.AwaitPendingPod(workers)
	spoke.Play(first, rig.Exited(127))
	s.AwaitNotReady("workerpool/shells", eu, "code 127")

	second := spoke.AwaitPendingPod(workers)
	waited := second.CreationTimestamp.Sub(first.CreationTimestamp.Time).Seconds()
	rig.Must(t, rig.Expect(waited >= 5, "a failed worker was replaced after %v s", waited))
	s.AwaitNotReady("workerpool/shells", "code 127")
	session := open(s, "debug")
	rig.Must(t, rig.Equal("shell:1", rig.Get[corev1.Pod](spoke, session.Status.Pod).Spec.Containers[0].Image))
}

func TestAnIdleWorkerThatTurnsUnreadyOrGoesIsReplaced(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	s.Apply(flow.Pool(flow.On(eu), 1, 5, flow.ManualPods("shell:1")))
	first := spoke.AwaitPendingPod(workers)
	spoke.Play(first, rig.Running())
	s.AwaitWorkers("shells", counts{Idle: 1})
	spoke.Kubectl("patch", "pod", first.Name, "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	spoke.AwaitGone(first.Name, &corev1.Pod{})

	second := spoke.AwaitPendingPod(workers)
	spoke.Delete(second)
	spoke.Play(spoke.AwaitPendingPod(workers), rig.Running())
	s.AwaitWorkers("shells", counts{Idle: 1})
	s.AwaitReady("workerpool/shells")
}

func TestAWorkerFollowsItsSecretAndHasNoMoreRightsThanItsTenant(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(eu)
	template := strings.Replace(flow.Pods("shell:1", "envFrom: [{secretRef: {name: key}}]"), "{containers", "{serviceAccountName: default, containers", 1)
	for _, value := range []string{"one", "two"} {
		s.Apply(flow.Documents("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: "+value+"}}", flow.Pool(flow.On(eu), 1, 5, template)))
		rig.Eventually(t, func() error {
			var secret corev1.Secret
			idle := unclaimed(spoke)
			if len(idle) != 1 || spoke.Fetch(idle[0].Spec.Containers[0].EnvFrom[0].SecretRef.Name, &secret) != nil {
				return rig.Expect(false, "got %d workers", len(idle))
			}
			hasToken := slices.ContainsFunc(idle[0].Spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil })
			return rig.Expect(string(secret.Data["key"]) == value && hasToken, "want a token and the value %s in %+v", value, idle[0].Spec)
		})
	}
	s.Apply(flow.Pool(flow.On(eu), 1, 5, flow.Pods("shell:1", "securityContext: {privileged: true}")))
	s.AwaitStalled("workerpool/shells", "Forbidden", "PodSecurity")
}

func TestABadFieldIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	s.Apply(flow.Session("debug"))
	for manifest, words := range map[string]string{
		flow.Pool("{}", 3, 2, flow.Pods("a:1")): "minIdle",
		flow.Pool("{}", 1, 2, strings.Replace(flow.Pods("a:1"), "{containers", "{restartPolicy: Always, containers", 1)): "restartPolicy",
		flow.Session("other", "placement: {tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 5}]}"):           "no taint moves",
		flow.Session("other", "ttl: forever"):                                 "ttl",
		flow.Session("other", "placement: {count: 2}"):                        "count",
		flow.Session("other", "env: [{name: 'A=B'}]"):                         "env[0].name",
		flow.Session("other", "files: [{secretName: a, key: b, path: here}]"): "files[0].path",
		flow.Session("debug", "placement: "+flow.On(eu)):                      "spec.placement",
	} {
		rig.Must(t, rig.Fails(s.TryApply(manifest), words))
	}
}
