package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// target is the pods that a command works with, and the way to them.
type target struct {
	request tunnel.Request
	step    string

	env    *environment
	config *rest.Config
	hub    client.WithWatch
	gaps   *gaps
}

func (t *target) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.request.Cluster, "cluster", "", "only on this cluster")
	flags.StringVar(&t.request.Component, "component", "", "only this component of an App")
	flags.StringVar(&t.step, "step", "", "only this step of a WorkflowRun")
	flags.StringVar(&t.request.Pod, "pod", "", "only this pod")
}

func (t *target) addContainerFlag(flags *pflag.FlagSet, usage string) {
	flags.StringVarP(&t.request.Container, "container", "c", "", usage)
}

// open aims at KIND/NAME or, with no reference, at the whole namespace.
func (t *target) open(ctx context.Context, env *environment, reference string) (err error) {
	resource := &t.request.Resource
	if t.env, t.gaps = env, (&gaps{env: env}); reference != "" {
		if *resource, err = parseResource(reference); err != nil {
			return err
		}
	}
	switch {
	case t.request.Component != "" && t.step != "":
		return errors.New("give either --component or --step")
	case t.request.Component != "" && reference != "" && resource.Kind != assignment.KindApp:
		return fmt.Errorf("%s has no components; --component is for an App, and --step for a WorkflowRun", t)
	case t.step != "" && reference != "" && resource.Kind != assignment.KindWorkflowRun:
		return fmt.Errorf("%s has no steps; --step is for a WorkflowRun, and --component for an App", t)
	}
	t.request.Component = cmp.Or(t.request.Component, t.step)
	if resource.Kind != assignment.KindClusterBundle {
		if resource.Namespace, err = env.namespace(); err != nil {
			return err
		}
	}
	if t.config, err = env.config(); err != nil {
		return err
	}
	if t.hub, err = env.hub(ctx); err != nil {
		return err
	}
	return t.checkNames(ctx)
}

// checkNames refuses a resource or a cluster that the hub is known to lack. All else is for the gateway to decide.
func (t *target) checkNames(ctx context.Context) error {
	if id := t.request.Resource; id.Name != "" {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(id.Kind))
		if apierrors.IsNotFound(t.hub.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, object)) {
			return noSuchResource(id)
		}
	}
	return checkClusterFlag(ctx, t.hub, t.request.Cluster)
}

func (t *target) String() string {
	return overview.Reference(t.request.Resource)
}

// view connects to look, which the right to enter includes.
func (t *target) view(ctx context.Context) (remote.Line, error) {
	line, err := remote.Connect(ctx, t.config, t.hub, t.request.Resource.Namespace, tunnel.ViewAccount, tunnel.ExecAccount)
	if errors.Is(err, remote.ErrNoWork) && t.request.Resource.Name != "" {
		return line, fmt.Errorf("%s has no pods: %s", t, err.Error())
	}
	return line, err
}

func (t *target) pods(ctx context.Context, line remote.Line) (pods []tunnel.Pod, err error) {
	request := t.request
	request.Verb = tunnel.Pods
	err = remote.Gather(ctx, line, request, tunnel.Listed, func(pod tunnel.Pod) error {
		pods = append(pods, pod)
		return nil
	}, t.gaps.add)
	slices.SortStableFunc(pods, func(a, b tunnel.Pod) int { return strings.Compare(a.Cluster, b.Cluster) })
	return pods, err
}

// run runs a command in one running pod, and ends as that does.
func (t *target) run(ctx context.Context, console remote.Console, command ...string) error {
	line, err := remote.ConnectToEnter(ctx, t.config, t.hub, t.request.Resource.Namespace)
	// The gateway finds a Session's pod by itself, and would not heed --cluster or --pod.
	if err == nil && (t.request.Resource.Kind != assignment.KindSession || t.request.Cluster != "" || t.request.Pod != "") {
		err = t.choosePod(ctx, line)
	}
	if err != nil {
		return err
	}
	request := t.request
	request.Verb, request.Command = tunnel.Exec, command
	return exitAs(console.Run(ctx, request, line.Call))
}

// choosePod takes a ready pod if there is one. It does not guess among components, which run different things.
func (t *target) choosePod(ctx context.Context, line remote.Line) error {
	pods, err := t.pods(ctx, line)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod tunnel.Pod) bool { return !pod.Running })
	var components []string
	for _, pod := range pods {
		components = append(components, pod.Component)
	}
	slices.Sort(components)
	switch components = slices.Compact(components); {
	case len(pods) == 0:
		return fmt.Errorf("%s has no running pod that matches; see `nave pods %s`", t, names.Arguments(t.request.Resource))
	case len(components) > 1 && components[0] != "":
		return fmt.Errorf("%s has several parts; choose one of %s with --component or --step", t, text.List(components, 10))
	}
	pod := pods[max(slices.IndexFunc(pods, func(pod tunnel.Pod) bool { return pod.Ready == pod.Containers }), 0)]
	if len(pods) > 1 {
		t.env.notef("Using the pod %s on %s; --cluster and --pod choose another.", pod.Name, pod.Cluster)
	}
	t.request.Cluster, t.request.PodNamespace, t.request.Pod = pod.Cluster, pod.Namespace, pod.Name
	return nil
}
