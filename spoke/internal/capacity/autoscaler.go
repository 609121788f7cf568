package capacity

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
)

const (
	clusterAutoscaler = "ClusterAutoscaler"
	karpenter         = "Karpenter"

	// Cluster Autoscaler writes this ConfigMap every few seconds, also where it runs out of sight in a managed control plane.
	statusName        = "cluster-autoscaler-status"
	statusUpdated     = "cluster-autoscaler.kubernetes.io/last-updated"
	statusTimeLayout  = "2006-01-02 15:04:05.999999999 -0700 MST"
	statusIsStaleFrom = 10 * time.Minute

	nodePoolsPath = "/apis/karpenter.sh/v1/nodepools"
)

var (
	// statusNamespaces is a short list, since whoever can write a ConfigMap in one of them can attract work to the cluster.
	statusNamespaces = []string{metav1.NamespaceSystem, "openshift-machine-api"}

	// sizesInText finds a node group's sizes in the status of a Cluster Autoscaler that does not write YAML.
	sizesInText = regexp.MustCompile(`cloudProviderTarget=(\d+) \(minSize=\d+, maxSize=(\d+)\)`)
)

// findAutoscaler returns the cluster's node autoscaler, or nil. Of several it returns one that can still add nodes.
func findAutoscaler(ctx context.Context, core corev1client.CoreV1Interface, now time.Time) (*v1alpha1.NodeAutoscaler, error) {
	var found *v1alpha1.NodeAutoscaler
	consider := func(other *v1alpha1.NodeAutoscaler) {
		if other != nil && (found == nil || found.AtLimit) {
			found = other
		}
	}
	for _, namespace := range statusNamespaces {
		status, err := core.ConfigMaps(namespace).Get(ctx, statusName, metav1.GetOptions{})
		if err == nil {
			consider(readStatus(status, now))
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("read the ConfigMap %s/%s: %w", namespace, statusName, err)
		}
	}
	// A client that maps kinds would repeat its discovery each time that this one is missing.
	listed, err := core.RESTClient().Get().AbsPath(nodePoolsPath).SetHeader("Accept", "application/json").DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return found, nil
	}
	var pools struct {
		Items []nodePool `json:"items"`
	}
	if err == nil {
		err = json.Unmarshal(listed, &pools)
	}
	if err != nil {
		return nil, fmt.Errorf("list Karpenter's NodePools: %w", err)
	}
	consider(readNodePools(pools.Items))
	return found, nil
}

type groupSizes struct {
	Target int `json:"cloudProviderTarget"`
	Max    int `json:"maxSize"`
}

// readStatus returns nil for a status that Cluster Autoscaler has stopped writing. One that lists no node group is not at its
// limit, since some autoscalers make groups as they need them.
func readStatus(status *corev1.ConfigMap, now time.Time) *v1alpha1.NodeAutoscaler {
	if updated, err := time.Parse(statusTimeLayout, status.Annotations[statusUpdated]); err == nil && now.Sub(updated) > statusIsStaleFrom {
		return nil
	}
	groups := sizesOf(status.Data["status"])
	hasRoom := slices.ContainsFunc(groups, func(g groupSizes) bool { return g.Target < g.Max })
	return &v1alpha1.NodeAutoscaler{Name: clusterAutoscaler, AtLimit: len(groups) > 0 && !hasRoom}
}

func sizesOf(status string) (groups []groupSizes) {
	var structured struct {
		NodeGroups []struct {
			Health groupSizes `json:"health"`
		} `json:"nodeGroups"`
	}
	if yaml.Unmarshal([]byte(status), &structured) == nil {
		for _, group := range structured.NodeGroups {
			groups = append(groups, group.Health)
		}
	}
	for _, match := range sizesInText.FindAllStringSubmatch(status, -1) {
		// Digits fail to parse only if they are too many, and then give the largest number.
		target, _ := strconv.Atoi(match[1])
		most, _ := strconv.Atoi(match[2])
		groups = append(groups, groupSizes{target, most})
	}
	return groups
}

// nodePool is what matters here of Karpenter's NodePool.
type nodePool struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		// Replicas makes the pool static: it adds no node for a pod.
		Replicas *int64              `json:"replicas"`
		Limits   corev1.ResourceList `json:"limits"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources"`
		Conditions []metav1.Condition  `json:"conditions"`
	} `json:"status"`
}

// readNodePools returns nil unless some pool adds nodes for pods.
func readNodePools(pools []nodePool) *v1alpha1.NodeAutoscaler {
	pools = slices.DeleteFunc(pools, func(pool nodePool) bool {
		return pool.Spec.Replicas != nil || pool.Metadata.DeletionTimestamp != nil || meta.IsStatusConditionFalse(pool.Status.Conditions, "Ready")
	})
	if len(pools) == 0 {
		return nil
	}
	return &v1alpha1.NodeAutoscaler{Name: karpenter, AtLimit: !slices.ContainsFunc(pools, nodePool.belowLimits)}
}

// belowLimits checks only the limits that every node counts against. A pool that has all its GPUs can still add a node without
// any.
func (p nodePool) belowLimits() bool {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, "nodes"} {
		if limit, limited := p.Spec.Limits[name]; limited && limit.Cmp(p.Status.Resources[name]) <= 0 {
			return false
		}
	}
	return true
}
