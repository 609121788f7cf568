//go:build kind

package kind_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// described sums the requests that `kubectl describe node` lists for the pods of the scene's namespace.
func described(s rig.Scene) string {
	var pods int
	var cpu, memory resource.Quantity
	for line := range strings.Lines(s.Kubectl("describe", "nodes")) {
		// Namespace, name, then the request and the limit of CPU and of memory, each with its percentage, and the age.
		if fields := strings.Fields(line); len(fields) == 11 && fields[0] == s.Namespace {
			pods++
			cpu.Add(resource.MustParse(fields[2]))
			memory.Add(resource.MustParse(fields[6]))
		}
	}
	return fmt.Sprint(pods, cpu.MilliValue(), memory.Value())
}

func TestUsageIsWhatKubectlDescribesOfTheNode(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	spoke := s.On(prodB)
	spoke.Apply(fmt.Sprintf("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: runc, overhead: {podFixed: {cpu: 7m, memory: 3Mi}}}", s.Namespace))
	container := func(name, script, resources string, fields ...string) string {
		return flow.Component(name, append(fields, "image: '"+busybox+"'", "command: [sh, -c, '"+script+"']", "resources: "+resources)...)
	}
	layered := "template: {spec: " + flow.Map("terminationGracePeriodSeconds: 1", "runtimeClassName: "+s.Namespace,
		flow.List("initContainers",
			container("sidecar", "sleep 3600", "{requests: {cpu: 5m, memory: 10Mi}}", "restartPolicy: Always"),
			container("setup", "true", "{requests: {cpu: 40m, memory: 1Mi}}")),
		flow.List("containers", container("main", "sleep 3600", "{requests: {cpu: 10m}, limits: {memory: 32Mi}}")),
	) + "}"
	s.Apply(flow.Documents(
		flow.App("sized", flow.On(prodB), flow.Components(
			flow.Component("layered", "replicas: 2", layered),
			flow.Component("done", "type: Job", running("true", "resources: {requests: {cpu: 33m}}")),
		)),
		flow.Resource("Monitor", "all", "placement: "+flow.On(prodB), "selector: {}"),
	))
	s.AwaitReady("app/sized")

	rig.Must(t, rig.Equal(fmt.Sprint(2, 2*(5+40+7), 2*(10+32+3)<<20), described(spoke)))
	matches := func(usage *v1alpha1.UsageStatus) error {
		if usage == nil {
			return rig.Expect(false, "there is no usage")
		}
		return rig.Equal(described(spoke), fmt.Sprint(usage.Pods, usage.CPU.MilliValue(), usage.Memory.Value()))
	}
	rig.Await(s, "sized", func(app *v1alpha1.App) error { return matches(app.Status.Usage) })
	rig.Await(s, "all", func(monitor *v1alpha1.Monitor) error { return matches(monitor.Status.Usage) })
}
