package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// parallelNamespaces is how many namespaces are asked at once, so that the waits for a dead cluster do not add up.
const parallelNamespaces = 64

// Target selects pods: those of a resource, or those of a whole namespace if Request.Resource has no name.
type Target struct {
	Hub     *hubclient.Hub
	Request tunnel.Request
	Tokens  *Tokens
	// Missed is told of each cluster whose answer is incomplete. It may be called concurrently.
	Missed func(tunnel.Gap)
}

// Check fails if the hub says that the resource or the cluster does not exist. The gateway checks everything else.
func (t Target) Check(ctx context.Context) error {
	object := hubclient.Empty(t.Request.Resource)
	if object.GetName() != "" && apierrors.IsNotFound(t.Hub.Get(ctx, client.ObjectKeyFromObject(object), object)) {
		return hubclient.NoSuchResource(t.Request.Resource)
	}
	return t.Hub.CheckCluster(ctx, t.Request.Cluster)
}

func (t Target) String() string {
	return overview.Reference(t.Request.Resource)
}

// Logs passes each line of the pods' logs to each.
func (t Target) Logs(ctx context.Context, each func(tunnel.Line) error) error {
	t.Request.Verb = tunnel.Logs
	return t.explain(t.view(ctx, func(gateway Gateway) error { return Gather(ctx, gateway, t.Request, tunnel.Logged, each, t.Missed) }))
}

func (t Target) view(ctx context.Context, do func(Gateway) error) error {
	return t.Tokens.use(ctx, t.Hub, t.Request.Resource.Namespace, do)
}

// Pods lists the pods, sorted by cluster.
func (t Target) Pods(ctx context.Context) (pods []tunnel.Pod, _ error) {
	err := t.view(ctx, func(gateway Gateway) (err error) {
		pods, err = t.list(ctx, gateway)
		return err
	})
	return pods, t.explain(err)
}

// Narrow keeps the pods that match a selector and have an image that contains some text, if one is given. It tells Missed of
// the clusters whose pods have come without labels and images.
func (t Target) Narrow(pods []tunnel.Pod, selector labels.Selector, image string) []tunnel.Pod {
	return slices.DeleteFunc(pods, func(pod tunnel.Pod) bool {
		if len(pod.Images) == 0 {
			t.Missed(tunnel.Gap{Cluster: pod.Cluster, Cause: "its agent or the hub is too old to send pods' labels and images; `nave version` shows which"})
		}
		hasImage := image == "" || slices.ContainsFunc(pod.Images, func(one tunnel.Image) bool { return strings.Contains(one.Image, image) })
		return !hasImage || !selector.Matches(labels.Set(pod.Labels))
	})
}

// Objects lists a resource's objects down to its pods. On each cluster, an owner comes before what it owns.
func (t Target) Objects(ctx context.Context) ([]tunnel.Object, error) {
	return collect[tunnel.Object](ctx, t, tunnel.Objects, tunnel.Found)
}

// collect finds nothing in a namespace that has never had work.
func collect[T tunnel.Message](ctx context.Context, t Target, verb tunnel.Verb, kind tunnel.Kind) (all []T, _ error) {
	t.Request.Verb = verb
	err := t.view(ctx, func(gateway Gateway) error {
		return Gather(ctx, gateway, t.Request, kind, func(one T) error {
			all = append(all, one)
			return nil
		}, t.Missed)
	})
	if errors.Is(err, ErrNoWork) {
		return nil, nil
	}
	return all, err
}

// explain words a failure to connect. ErrNoWork is no failure for a whole namespace, which then has no pods.
func (t Target) explain(err error) error {
	switch {
	case !errors.Is(err, ErrNoWork):
		return err
	case t.Request.Resource.Name == "":
		return nil
	}
	return fmt.Errorf("%s has no pods: %w", t, err)
}

// PodsEverywhere is Pods for every namespace that has a resource, and for the ClusterBundles.
func (t Target) PodsEverywhere(ctx context.Context) ([]tunnel.Pod, error) {
	resources := hubclient.CollectAll(kinds.Assigned, "")
	for _, c := range resources {
		c.Optional = c.Kind == assignment.KindClusterBundle
	}
	if err := t.Hub.Load(ctx, resources...); err != nil {
		return nil, err
	}
	namespaces := sets.New[string]()
	for _, object := range hubclient.Objects(resources...) {
		namespaces.Insert(object.GetNamespace())
	}
	found := make([][]tunnel.Pod, len(namespaces))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelNamespaces)
	for i, namespace := range sets.List(namespaces) {
		calls.Go(func() (err error) {
			inNamespace := t
			inNamespace.Request.Resource.Namespace = namespace
			found[i], err = inNamespace.Pods(ctx)
			return err
		})
	}
	err := calls.Wait()
	return slices.Concat(found...), err
}

func (t Target) list(ctx context.Context, gateway Gateway) (pods []tunnel.Pod, err error) {
	t.Request.Verb = tunnel.Pods
	err = Gather(ctx, gateway, t.Request, tunnel.Listed, func(pod tunnel.Pod) error {
		pods = append(pods, pod)
		return nil
	}, t.Missed)
	slices.SortStableFunc(pods, func(a, b tunnel.Pod) int { return strings.Compare(a.Cluster, b.Cluster) })
	return pods, err
}

// Exec runs a command in one running pod, and returns its exit code.
func (t Target) Exec(ctx context.Context, console Console, command ...string) (int, error) {
	gateway, err := ConnectToExec(ctx, t.Hub, t.Request.Resource.Namespace)
	if err != nil {
		return 0, err
	}
	// The gateway finds a Session's pod by itself, but would ignore --cluster and --pod.
	if t.Request.Resource.Kind != assignment.KindSession || t.Request.Cluster != "" || t.Request.Pod != "" {
		pod, err := t.choosePod(ctx, gateway)
		if err != nil {
			return 0, err
		}
		t.Request.Cluster, t.Request.PodNamespace, t.Request.Pod = pod.Cluster, pod.Namespace, pod.Name
	}
	t.Request.Verb, t.Request.Command = tunnel.Exec, command
	return console.Run(ctx, t.Request, gateway.Call)
}

// ChoosePod returns the running pod that Exec would enter.
func (t Target) ChoosePod(ctx context.Context) (tunnel.Pod, error) {
	gateway, err := ConnectToExec(ctx, t.Hub, t.Request.Resource.Namespace)
	if err != nil {
		return tunnel.Pod{}, t.explain(err)
	}
	return t.choosePod(ctx, gateway)
}

// choosePod prefers a ready pod. It refuses to choose among components, because they run different programs.
func (t Target) choosePod(ctx context.Context, gateway Gateway) (tunnel.Pod, error) {
	tell, incomplete := t.Missed, false
	t.Missed = func(gap tunnel.Gap) {
		incomplete = true
		tell(gap)
	}
	pods, err := t.list(ctx, gateway)
	if err != nil {
		return tunnel.Pod{}, err
	}
	pods = slices.DeleteFunc(pods, func(pod tunnel.Pod) bool { return !pod.Running })
	components := sets.New[string]()
	for _, pod := range pods {
		components.Insert(pod.Component)
	}
	switch {
	case len(pods) == 0 && incomplete:
		return tunnel.Pod{}, fmt.Errorf("%s has no running pod on the clusters that have answered", t)
	case len(pods) == 0:
		return tunnel.Pod{}, fmt.Errorf("%s has no running pod that matches; see `nave pods %s`", t, names.Arguments(t.Request.Resource))
	case len(components) > 1 && !components.Has(""):
		return tunnel.Pod{}, fmt.Errorf("%s has several parts; choose one of %s with --component or --step", t, text.List(sets.List(components), 10))
	}
	pod := pods[max(slices.IndexFunc(pods, func(pod tunnel.Pod) bool { return pod.Ready == pod.Containers }), 0)]
	if len(pods) > 1 {
		t.Hub.Notef("Using the pod %s on %s; choose another with --cluster and --pod.", pod.Name, pod.Cluster)
	}
	return pod, nil
}
