// Package recovery_test follows docs/recovery.md: it restores the hub's etcd, and replaces the hub, under spokes that
// keep running. Its tests run one at a time.
package recovery_test

import (
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const (
	eu = "spoke-1"
	us = "spoke-2"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, testbed.Options{Spokes: 2, SpokeArgs: []string{"--heartbeat-interval", "500ms"}}, &fleet)
}

func web(name, placement, image string, fields ...string) string {
	return flow.App(name, placement, flow.Components(flow.Component("web", append(fields, flow.Pods(image))...)))
}

func workflow(placement string) string {
	return flow.Workflow(placement, []string{flow.Component("only", flow.Pods("step:1"))})
}

// pods lists the scene's pods on both spokes, once none is on its way out.
func pods(s rig.Scene) (all map[string]string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		all = map[string]string{}
		for _, cluster := range fleet.Spokes() {
			var list corev1.PodList
			rig.Must(s.T, fleet.Client(cluster).List(s.T.Context(), &list, client.InNamespace(s.Namespace)))
			for _, pod := range list.Items {
				all[cluster+"/"+pod.Name] = string(pod.UID)
				if pod.DeletionTimestamp != nil {
					return fmt.Errorf("%s is terminating on %s", pod.Name, cluster)
				}
			}
		}
		return nil
	})
	return all
}

// awaitOrphans waits until `nave orphans` lists just these, each as Kind/name@cluster.
func awaitOrphans(s rig.Scene, want ...string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		var list struct {
			Orphans []struct{ Kind, Name, Cluster string }
		}
		rig.Must(s.T, json.Unmarshal([]byte(s.Nave("orphans", "-o", "json")), &list))
		var got []string
		for _, orphan := range list.Orphans {
			got = append(got, orphan.Kind+"/"+orphan.Name+"@"+orphan.Cluster)
		}
		return rig.Equal(want, got)
	})
}

// joinAll joins both spokes to a new hub, and waits until that knows what they run.
func joinAll(s rig.Scene) {
	s.T.Helper()
	for cluster, region := range map[string]string{eu: "eu", us: "us"} {
		s.Join(cluster, "--label", "region="+region)
	}
	for _, cluster := range fleet.Spokes() {
		s.AwaitCluster(cluster, metav1.ConditionTrue)
		rig.Await(s, cluster, func(c *v1alpha1.SpokeCluster) error {
			return rig.Expect(c.Status.OrphanCount > 0, "%s lists no orphan", cluster)
		})
	}
}
