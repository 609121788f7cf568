package rig

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/config"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/decide/kinds"
)

// Scene is one test's view of one cluster, within the test's own namespace.
type Scene struct {
	T         testing.TB
	Fleet     *Fleet
	Cluster   string
	Namespace string
}

// Scene makes a namespace on the hub for a test. Its resources are deleted when the test ends.
func (f *Fleet) Scene(t testing.TB) Scene {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	Must(t, f.Client(testbed.Hub).Create(t.Context(), namespace))
	t.Cleanup(func() {
		ctx, within := context.WithoutCancel(t.Context()), client.InNamespace(namespace.Name)
		for _, kind := range []client.Object{
			&v1alpha1.App{}, &v1alpha1.Bundle{}, &v1alpha1.Monitor{}, &v1alpha1.Session{}, &v1alpha1.Workflow{}, &v1alpha1.WorkflowRun{}, &v1alpha1.WorkerPool{},
		} {
			Must(t, f.Client(testbed.Hub).DeleteAllOf(ctx, kind, within))
		}
	})
	return Scene{T: t, Fleet: f, Cluster: testbed.Hub, Namespace: namespace.Name}
}

// On returns the same test's view of another cluster.
func (s Scene) On(cluster string) Scene {
	s.Cluster = cluster
	return s
}

// In returns the same test's view of another namespace.
func (s Scene) In(namespace string) Scene {
	s.Namespace = namespace
	return s
}

// Client returns an admin's client of the cluster.
func (s Scene) Client() client.WithWatch {
	return s.Fleet.Client(s.Cluster)
}

// Sample returns one of the samples that ship with nave.
func (s Scene) Sample(name string) string {
	s.T.Helper()
	sample, err := config.Samples.ReadFile("samples/" + name)
	Must(s.T, err)
	return string(sample)
}

// TryKubectl runs kubectl with input. Its error has what kubectl printed on standard error.
func (s Scene) TryKubectl(input string, args ...string) (string, error) {
	command := exec.CommandContext(s.T.Context(), s.Fleet.Kubectl(), append([]string{"--namespace", s.Namespace}, args...)...)
	// kubectl lives too briefly to gain from further threads, or to need much garbage collected.
	command.Env = append(s.Fleet.Environ(s.Cluster), "GOMAXPROCS=1", "GOGC=400")
	if strings.HasPrefix(input, "{") {
		// Older versions of kubectl would take flow style for JSON.
		input = "---\n" + input
	}
	return output(command, input)
}

// Kubectl runs kubectl, which has to succeed.
func (s Scene) Kubectl(args ...string) string {
	s.T.Helper()
	out, err := s.TryKubectl("", args...)
	Must(s.T, err)
	return out
}

// naveCommand gives the namespace as a setting, since not every command has the flag.
func (s Scene) naveCommand(args []string) *exec.Cmd {
	command := s.Fleet.Nave(s.T.Context(), args...)
	command.Env = append(command.Env, "NAVE_NAMESPACE="+s.Namespace)
	return command
}

// TryNave runs nave against the hub with input. Its error has what nave printed on standard error.
func (s Scene) TryNave(input string, args ...string) (string, error) {
	return output(s.naveCommand(args), input)
}

// Nave runs nave against the hub, which has to succeed.
func (s Scene) Nave(args ...string) string {
	s.T.Helper()
	out, err := s.TryNave("", args...)
	Must(s.T, err)
	return out
}

func output(command *exec.Cmd, input string) (string, error) {
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := command.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%v: %w: %s", command.Args[1:], err, stderr.String())
	}
	return stdout.String(), nil
}

// Fetch reads the named object of the namespace, or of none, into object. It works in a test's cleanup too.
func (s Scene) Fetch(name string, object client.Object) error {
	return s.Client().Get(context.WithoutCancel(s.T.Context()), client.ObjectKey{Namespace: s.Namespace, Name: name}, object)
}

// Absent returns an error unless there is no such object.
func (s Scene) Absent(name string, object client.Object) error {
	err := s.Fetch(name, object)
	return Expect(apierrors.IsNotFound(err), "want no %T %s on %s, got the error %v", object, name, s.Cluster, err)
}

// AwaitGone waits until there is no such object.
func (s Scene) AwaitGone(name string, object client.Object) {
	s.T.Helper()
	Eventually(s.T, func() error { return s.Absent(name, object) })
}

// Patch is a JSON merge patch of an object that was read before.
func (s Scene) Patch(object client.Object, patch string) {
	s.T.Helper()
	Must(s.T, s.Client().Patch(s.T.Context(), object, mergePatch(patch)))
}

func mergePatch(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

// Delete deletes an object that was read before.
func (s Scene) Delete(object client.Object) {
	s.T.Helper()
	Must(s.T, s.Client().Delete(s.T.Context(), object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// pointer is *T, as an API object.
type pointer[T any] interface {
	*T
	client.Object
}

// Get reads an object, which has to exist.
func Get[T any, P pointer[T]](s Scene, name string) P {
	s.T.Helper()
	object := P(new(T))
	Must(s.T, s.Fetch(name, object))
	return object
}

// Await waits until an object exists and passes the checks.
func Await[T any, P pointer[T]](s Scene, name string, checks ...func(P) error) (object P) {
	s.T.Helper()
	Eventually(s.T, func() error {
		object = new(T)
		err := s.Fetch(name, object)
		for i := 0; err == nil && i < len(checks); i++ {
			err = checks[i](object)
		}
		return err
	})
	return object
}

// AwaitCondition waits until a condition of KIND/NAME has a status for the present generation, and mentions the words
// in its reason or message. It returns the status that it saw.
func (s Scene) AwaitCondition(resource, kind string, status metav1.ConditionStatus, words ...string) (seen *v1alpha1.FleetStatus) {
	s.T.Helper()
	kindName, name, _ := strings.Cut(resource, "/")
	resourceKind, err := kinds.Named(kindName)
	Must(s.T, err)
	Eventually(s.T, func() error {
		stored := &unstructured.Unstructured{}
		stored.SetGroupVersionKind(resourceKind.GroupVersionKind())
		if err := s.On(testbed.Hub).Fetch(name, stored); err != nil {
			return err
		}
		found, err := resourceKind.Decode(stored)
		if found == nil {
			return err
		}
		seen = found.Status()
		condition := meta.FindStatusCondition(seen.Conditions, kind)
		if condition == nil || condition.Status != status || condition.ObservedGeneration != found.Object().GetGeneration() {
			return fmt.Errorf("want %s to have %s=%s at generation %d, got %+v", resource, kind, status, found.Object().GetGeneration(), *seen)
		}
		return Mentions(condition.Reason+": "+condition.Message, words...)
	})
	return seen
}

// AwaitReady waits until KIND/NAME is Ready.
func (s Scene) AwaitReady(resource string, words ...string) *v1alpha1.FleetStatus {
	s.T.Helper()
	return s.AwaitCondition(resource, v1alpha1.ConditionReady, metav1.ConditionTrue, words...)
}

// AwaitNotReady waits until KIND/NAME has Ready=False and mentions the words.
func (s Scene) AwaitNotReady(resource string, words ...string) *v1alpha1.FleetStatus {
	s.T.Helper()
	return s.AwaitCondition(resource, v1alpha1.ConditionReady, metav1.ConditionFalse, words...)
}

// AwaitStalled waits until KIND/NAME is Stalled and mentions the words.
func (s Scene) AwaitStalled(resource string, words ...string) *v1alpha1.FleetStatus {
	s.T.Helper()
	return s.AwaitCondition(resource, v1alpha1.ConditionStalled, metav1.ConditionTrue, words...)
}

// Events returns the messages of the namespace's events that have a reason.
func (s Scene) Events(reason string) (messages []string) {
	s.T.Helper()
	var events corev1.EventList
	Must(s.T, s.Client().List(s.T.Context(), &events, client.InNamespace(s.Namespace), client.MatchingFields{"reason": reason}))
	for _, event := range events.Items {
		messages = append(messages, event.Message)
	}
	return messages
}

// AwaitEvents waits until the namespace's events that have a reason mention the words between them.
func (s Scene) AwaitEvents(reason string, words ...string) {
	s.T.Helper()
	Eventually(s.T, func() error { return Mentions(strings.Join(s.Events(reason), "\n"), words...) })
}
