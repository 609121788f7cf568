package membership_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/rig"
)

const system = "nave-system"

// spoke is a cluster that one test has to itself.
type spoke struct {
	client.Client

	cluster    string
	kubeconfig string
}

func takeSpoke(t *testing.T) *spoke {
	t.Helper()
	return takeSpokes(t, 1)[0]
}

// takeSpokes returns clusters that are not enrolled.
func takeSpokes(t *testing.T, count int) []*spoke {
	t.Helper()
	taking.Lock()
	defer taking.Unlock()
	var spokes []*spoke
	for range count {
		cluster := <-idleSpokes
		t.Cleanup(func() { idleSpokes <- cluster })
		spokes = append(spokes, useAsSpoke(t, cluster))
	}
	return spokes
}

func useAsSpoke(t *testing.T, cluster string) *spoke {
	t.Helper()
	config, err := fleet.RESTConfig(cluster)
	rig.Must(t, err)
	c, err := newClient(config)
	rig.Must(t, err)
	t.Cleanup(func() {
		for _, name := range []string{"nave-enrolment", "nave-credential"} {
			rig.Must(t, client.IgnoreNotFound(c.Delete(context.WithoutCancel(t.Context()), &corev1.Secret{ObjectMeta: named(system, name)})))
		}
	})
	return &spoke{Client: c, cluster: cluster, kubeconfig: fleet.Kubeconfig(cluster)}
}

var namesGiven atomic.Int32

// newName returns a name that no test has used, so that none waits for another's mailbox to go.
func newName(t *testing.T) string {
	t.Helper()
	name := fmt.Sprintf("member-%d", namesGiven.Add(1))
	t.Cleanup(func() { try(t, fleet.Nave(context.WithoutCancel(t.Context()), "leave", name)) })
	return name
}

func (s *spoke) joinArgs(name string, args ...string) []string {
	return append([]string{"join", name, "--no-deploy", "--spoke-kubeconfig", s.kubeconfig}, args...)
}

func (s *spoke) join(t *testing.T, name string, args ...string) {
	t.Helper()
	nave(t, s.joinArgs(name, args...)...)
}

// joinByManifest applies the output of `nave join --print` with kubectl.
func (s *spoke) joinByManifest(t *testing.T, name string) {
	t.Helper()
	apply := exec.CommandContext(t.Context(), fleet.Kubectl(), "--kubeconfig", s.kubeconfig, "apply", "--filename=-")
	apply.Env = fleet.Environ(s.cluster)
	apply.Stdin = strings.NewReader(nave(t, "join", name, "--no-deploy", "--print").stdout)
	if result := try(t, apply); result.code != 0 {
		t.Fatalf("kubectl refuses the manifest: %s", result.stderr)
	}
}

func (s *spoke) startAgent(t *testing.T, args ...string) *process {
	t.Helper()
	return start(t, "spoke", append([]string{"--kubeconfig", s.kubeconfig, "--heartbeat-interval", heartbeatInterval.String()}, args...)...)
}

// becomeMember joins under a new name, and waits to be Ready.
func (s *spoke) becomeMember(t *testing.T, agentArgs ...string) (name string, agent *process) {
	t.Helper()
	name = newName(t)
	s.join(t, name)
	agent = s.startAgent(t, agentArgs...)
	awaitReady(t, name)
	return name, agent
}

// secret returns a key of one of the agent's Secrets, or "" if there is none.
func (s *spoke) secret(t *testing.T, name, key string) string {
	t.Helper()
	var secret corev1.Secret
	rig.Must(t, client.IgnoreNotFound(s.Get(t.Context(), client.ObjectKey{Namespace: system, Name: name}, &secret)))
	return string(secret.Data[key])
}

func (s *spoke) id(t *testing.T) string {
	t.Helper()
	return string(get(t, s, &corev1.Namespace{ObjectMeta: named("", "kube-system")}).UID)
}
