package dashboard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"nave.dev/nave/cli/internal/spokeapi"
	"nave.dev/nave/pkg/kube"
)

const rolePrefix = "node-role.kubernetes.io/"

type clusterCall struct {
	Cluster string `json:"cluster"`
}

// nodeRow is one row of a cluster's page.
type nodeRow struct {
	Name  string                 `json:"name"`
	Ready corev1.ConditionStatus `json:"ready"`
	// Troubles has why the node is not ready, and each other condition that holds, such as MemoryPressure.
	Troubles []string  `json:"troubles,omitempty"`
	Cordoned bool      `json:"cordoned"`
	Roles    []string  `json:"roles,omitempty"`
	Taints   []string  `json:"taints,omitempty"`
	Version  string    `json:"version"`
	Created  time.Time `json:"created"`
	// CPU and Memory are what is allocatable, in cores and bytes.
	CPU    float64 `json:"cpu"`
	Memory int64   `json:"memory"`
}

func checkCluster(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("cluster: %q is not a valid name", name)
	}
	return nil
}

func (s *server) spokeConfig(cluster string) *rest.Config {
	s.spokes.Consider(cluster)
	return kube.WithPatience(s.spokes.Config(cluster), spokeapi.Patience)
}

func (s *server) nodes(ctx context.Context, call clusterCall) ([]nodeRow, error) {
	if err := checkCluster(call.Cluster); err != nil {
		return nil, err
	}
	spoke, err := corev1client.NewForConfig(s.spokeConfig(call.Cluster))
	if err != nil {
		return nil, err
	}
	nodes := []nodeRow{}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return spoke.Nodes().List(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		stored, _ := item.(*corev1.Node)
		nodes = append(nodes, nodeOf(stored))
		return nil
	})
	if err != nil {
		return nil, spokeError(err, true)
	}
	return nodes, nil
}

func nodeOf(stored *corev1.Node) nodeRow {
	n := nodeRow{
		Name: stored.Name, Ready: corev1.ConditionUnknown, Cordoned: stored.Spec.Unschedulable, Version: stored.Status.NodeInfo.KubeletVersion,
		Created: stored.CreationTimestamp.Time, CPU: stored.Status.Allocatable.Cpu().AsApproximateFloat64(), Memory: stored.Status.Allocatable.Memory().Value(),
	}
	faults := []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}
	for _, condition := range stored.Status.Conditions {
		holds := condition.Status == corev1.ConditionTrue
		if condition.Type == corev1.NodeReady {
			n.Ready = condition.Status
		}
		if (condition.Type == corev1.NodeReady && !holds) || (holds && slices.Contains(faults, condition.Type)) {
			n.Troubles = append(n.Troubles, strings.TrimSuffix(condition.Reason+": "+condition.Message, ": "))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(stored.Labels)) {
		if role, isRole := strings.CutPrefix(label, rolePrefix); isRole {
			n.Roles = append(n.Roles, role)
		}
	}
	for _, taint := range stored.Spec.Taints {
		if taint.Key != corev1.TaintNodeUnschedulable {
			n.Taints = append(n.Taints, taint.ToString())
		}
	}
	return n
}
