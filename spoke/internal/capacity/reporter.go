package capacity

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/link"
	"nave.dev/nave/spoke/internal/pods"
)

const (
	// spacing is the least time between two reports.
	spacing = time.Second

	// Pods that come and go all the time cost the hub one write in each busySpacing, after a burst of this many.
	busySpacing, burst = 10 * time.Second, 6

	// recheck bounds how long a restored hub shows an old capacity, since an agent may not watch its SpokeCluster.
	recheck = time.Minute
)

// Reporter keeps the SpokeCluster's status.capacity up to date.
type Reporter struct {
	nodes cache.Cache
	pods  *pods.Index
	// platform outlives a connection to the hub. Only the one Run uses it.
	platform platform
	// wanted says that a report on a share waits for the capacity.
	changed, wanted pace.Signal

	// noticed counts changes, and covered is the count that the hub has been told of.
	noticed, covered atomic.Uint64
}

// NewReporter returns a Reporter that reads nodes from the manager's cache and pods from the index.
func NewReporter(mgr manager.Manager, index *pods.Index) (*Reporter, error) {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("make a client for the capacity: %w", err)
	}
	r := &Reporter{nodes: mgr.GetCache(), pods: index, platform: platform{core: core}, changed: pace.NewSignal(), wanted: pace.NewSignal()}
	index.OnChange(func(pod *pods.Pod) {
		if pod.NodeName != "" {
			r.notify()
		}
	})
	return r, nil
}

// Mark returns a function that reports whether the hub has been told of every change up to now.
func (r *Reporter) Mark() (reported func() bool) {
	mark := r.noticed.Load()
	if r.covered.Load() < mark {
		r.wanted.Send()
	}
	return func() bool { return r.covered.Load() >= mark }
}

func (r *Reporter) notify() {
	r.noticed.Add(1)
	r.changed.Send()
}

// Run is a link.Task.
func (r *Reporter) Run(ctx context.Context, hub link.Connection) error {
	informer, err := r.nodes.GetInformer(ctx, &corev1.Node{})
	if err != nil {
		return fmt.Errorf("watch nodes: %w", err)
	}
	registration, err := informer.AddEventHandler(kube.OnChange(func(_, _ *corev1.Node) { r.notify() }))
	if err != nil {
		return fmt.Errorf("watch nodes: %w", err)
	}
	defer func() { _ = informer.RemoveEventHandler(registration) }()
	if err := r.pods.WaitForSync(ctx); err != nil {
		return err
	}
	return r.follow(ctx, hub)
}

func (r *Reporter) follow(ctx context.Context, hub link.Connection) error {
	var reported *v1alpha1.Capacity
	var due time.Time
	budget := rate.NewLimiter(rate.Every(busySpacing), burst)
	for ctx.Err() == nil {
		noticed := r.noticed.Load()
		var nodes corev1.NodeList
		if err := r.nodes.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
			return fmt.Errorf("list nodes: %w", err)
		}
		capacity := measure(nodes.Items, r.pods.All())
		r.platform.describe(ctx, capacity, time.Now())
		if !equality.Semantic.DeepEqual(capacity, reported) || !time.Now().Before(due) {
			err := hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) { status.Capacity = capacity.DeepCopy() })
			if err != nil {
				return err
			}
			reported, due = capacity, time.Now().Add(recheck)
			budget.Allow()
		}
		r.covered.Store(noticed)
		pace.Sleep(ctx, spacing)
		r.wanted.Wait(ctx, time.Duration((1-budget.Tokens())*float64(busySpacing)))
		r.changed.Wait(ctx, min(time.Until(due), time.Until(r.platform.lookAt)))
	}
	return nil
}

// TrimNode is a cache transform that drops what the agent never reads of a node, such as its list of images.
func TrimNode(object any) (any, error) {
	node, isNode := object.(*corev1.Node)
	if !isNode {
		return object, nil
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, CreationTimestamp: node.CreationTimestamp, Labels: node.Labels},
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status:     corev1.NodeStatus{Allocatable: node.Status.Allocatable, Conditions: node.Status.Conditions, Addresses: node.Status.Addresses},
	}, nil
}
