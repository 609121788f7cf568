// Package flow writes the tests' manifests in YAML's flow style, so that a test shows only the fields that matter to it.
package flow

import (
	"fmt"
	"strings"

	"nave.dev/nave/hack/testbed"
)

// Resource returns the manifest of one of nave's kinds. Each further argument is a field of its spec.
func Resource(kind, name string, spec ...string) string {
	return fmt.Sprintf("{apiVersion: nave.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: %s}\n", kind, name, Map(spec...))
}

// Object returns the manifest of any kind. The name may be followed by further metadata.
func Object(apiVersion, kind, name string, fields ...string) string {
	return Map(append([]string{"apiVersion: " + apiVersion, "kind: " + kind, "metadata: {name: " + name + "}"}, fields...)...)
}

// App returns the manifest of an App.
func App(name, placement string, spec ...string) string {
	return Resource("App", name, append([]string{"placement: " + placement}, spec...)...)
}

// Map returns a map of fields.
func Map(fields ...string) string {
	return "{" + strings.Join(fields, ", ") + "}"
}

// List returns a field whose value is a list.
func List(field string, items ...string) string {
	return field + ": [" + strings.Join(items, ", ") + "]"
}

// On returns a match of clusters by name.
func On(clusters ...string) string {
	return Map(List("clusters", clusters...))
}

// Components returns an App's field of that name.
func Components(each ...string) string {
	return List("components", each...)
}

// Component returns one component, or anything else that has a name.
func Component(name string, fields ...string) string {
	return Map(append([]string{"name: " + name}, fields...)...)
}

// Pods returns a template of one container with further fields.
func Pods(image string, fields ...string) string {
	return "template: {spec: {containers: [" + Component("main", append(fields, "image: '"+image+"'")...) + "]}}"
}

// ManualPods returns a template whose pods the simulated nodes leave to the test.
func ManualPods(image string, fields ...string) string {
	return strings.Replace(Pods(image, fields...), "{spec:", `{metadata: {labels: {`+testbed.ManualLabel+`: "true"}}, spec:`, 1)
}

// Documents joins manifests into one file.
func Documents(manifests ...string) string {
	return "---\n" + strings.Join(manifests, "\n---\n") + "\n"
}

// Pool returns the manifest of the WorkerPool shells.
func Pool(placement string, minIdle, maxWorkers int, template string, spec ...string) string {
	return Resource("WorkerPool", "shells",
		append(spec, "placement: "+placement, fmt.Sprint("minIdle: ", minIdle), fmt.Sprint("maxWorkers: ", maxWorkers), template)...)
}

// Session returns the manifest of a Session of that pool.
func Session(name string, spec ...string) string {
	return Resource("Session", name, append(spec, "poolName: shells")...)
}

// Workflow returns the manifest of the Workflow flow.
func Workflow(placement string, steps []string, spec ...string) string {
	return Resource("Workflow", "flow", append(spec, "placement: "+placement, List("steps", steps...))...)
}

// Run returns the manifest of a run of that Workflow.
func Run(name string, spec ...string) string {
	return Resource("WorkflowRun", name, append(spec, "workflowName: flow")...)
}
