// Package monitoring_test checks what nave tells others of the fleet: Monitors, usage, metrics, Argo CD's health checks and
// ClusterProfiles. The tests that stop a process or change a cluster run one at a time, and the others in parallel after them.
package monitoring_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// The fleet, by the label region.
const (
	eu = "spoke-1"
	us = "spoke-2"
)

var (
	fleet          rig.Fleet
	metricsAddress string
)

func TestMain(m *testing.M) {
	var err error
	metricsAddress, err = testbed.FreeAddress(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	rig.Main(m, rig.Brisk(2, "--metrics-bind-address", metricsAddress), &fleet)
}

func requesting(cpu, memory string) string {
	return fmt.Sprintf("resources: {requests: {cpu: %s, memory: %s}}", cpu, memory)
}

// web is an App with two replicas of 100m and 64Mi on each of its clusters.
func web(placement string) string {
	return flow.App("web", placement, flow.Components(flow.Component("web", "replicas: 2", flow.Pods("web:1", requesting("100m", "64Mi")))))
}

func monitor(name, placement, selector string, spec ...string) string {
	return flow.Resource("Monitor", name, append(spec, "placement: "+placement, "selector: "+selector)...)
}

// foreign is an object with the label app=legacy, for a test to make on a spoke.
func foreign(kind, name, spec string, metadata ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: %s, spec: %s}",
		kind, flow.Map(append(metadata, "name: "+name, "labels: {app: legacy}")...), spec)
}

func foreignPod(name string, metadata ...string) string {
	return foreign("Pod", name, "{automountServiceAccountToken: false, containers: [{name: main, image: old, "+requesting("250m", "1Gi")+"}]}", metadata...)
}

// tenant waits until a spoke's namespace takes pods, which it does once a resource has been placed there.
func tenant(s rig.Scene, cluster string) rig.Scene {
	spoke := s.On(cluster)
	rig.Eventually(s.T, func() error {
		_, err := spoke.TryKubectl("", "get", "serviceaccount", "default")
		return err
	})
	return spoke
}

// awaitUsage waits until the status.usage of KIND/NAME is the given JSON, with its keys in order.
func awaitUsage(s rig.Scene, resource, want string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		return rig.Equal(want, s.Kubectl("get", resource, "-o", "jsonpath={.status.usage}"))
	})
}

// awaitTable waits until `nave usage` prints the lines of CSV.
func awaitTable(s rig.Scene, args string, lines ...string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		return rig.Equal(strings.Join(lines, "\n")+"\n", s.Nave(append([]string{"usage", "-o", "csv"}, strings.Fields(args)...)...))
	})
}

func awaitCounts(s rig.Scene, name string, want v1alpha1.MonitorCounts) {
	s.T.Helper()
	rig.Await(s, name, func(m *v1alpha1.Monitor) error { return rig.Equal(want, m.Status.MonitorCounts) })
}

func decode[T any](t *testing.T, document string) (decoded T) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(document), &decoded))
	return decoded
}
