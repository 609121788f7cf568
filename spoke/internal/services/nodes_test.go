package services

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
)

func TestAClusterListsItsOldestFitNodes(t *testing.T) {
	const both = "10.0.0.1 10.0.0.2"
	for _, tc := range []struct {
		reason, want string
		count        int
		cidrs        []string
		change       func([]corev1.Node)
	}{
		{reason: "internal addresses first", count: 2, want: both},
		{reason: "unless the ranges say otherwise", count: 2, cidrs: []string{"192.0.2.0/24"}, want: "192.0.2.1 192.0.2.2"},
		{reason: "one that the hub will refuse, if none is in range", count: 2, cidrs: []string{"172.16.0.0/12"}, want: "10.0.0.1"},
		{reason: "not ready", count: 2, change: func(n []corev1.Node) { n[0].Status.Conditions = nil }, want: "10.0.0.2"},
		{reason: "cordoned", count: 2, change: func(n []corev1.Node) { n[0].Spec.Unschedulable = true }, want: "10.0.0.2"},
		{reason: "all are spare", count: 2, want: both, change: func(n []corev1.Node) {
			n[0].Spec.Unschedulable, n[1].Labels = true, map[string]string{corev1.LabelNodeExcludeBalancers: ""}
		}},
		{reason: "newer nodes change nothing", count: 40,
			want: "10.0.0.1 10.0.0.10 10.0.0.11 10.0.0.12 10.0.0.13 10.0.0.14 10.0.0.15 10.0.0.16 10.0.0.2 10.0.0.3 10.0.0.4 10.0.0.5 10.0.0.6 10.0.0.7 10.0.0.8 10.0.0.9"},
	} {
		nodes := make([]corev1.Node, tc.count)
		for i := range nodes {
			nodes[i].Name, nodes[i].CreationTimestamp = fmt.Sprint("node-", 100-i), metav1.NewTime(time.Unix(int64(i), 0))
			nodes[i].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			nodes[i].Status.Addresses = []corev1.NodeAddress{
				{Type: corev1.NodeExternalIP, Address: fmt.Sprint("192.0.2.", i+1)}, {Type: corev1.NodeInternalIP, Address: fmt.Sprint("fd00::", i+1)},
				{Type: corev1.NodeInternalIP, Address: fmt.Sprint("10.0.0.", i+1)},
			}
		}
		if tc.change != nil {
			tc.change(nodes)
		}
		if got := strings.Join(nodeAddresses(nodes, []corev1.IPFamily{corev1.IPv4Protocol}, &v1alpha1.Network{CIDRs: tc.cidrs}), " "); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.reason, got, tc.want)
		}
	}
}
