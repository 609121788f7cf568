package kinds_test

import (
	"encoding/json"
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

func TestABundlesBadRulesAreNamed(t *testing.T) {
	for rules, words := range map[string]string{
		"health: [{apiVersion: v1, kind: Pod, ready: 'self.'}]":               "health[0].ready",
		"health: [{apiVersion: v1, kind: Pod, ready: 'true', failed: '1+1'}]": "health[0].failed: gives int",
		"statusFields: [{name: a, target: {kind: Pod}, jsonPath: '.a[1'}]":    "statusFields[0].jsonPath",
		"dependsOn: [{kind: Bundle, name: shop}]":                             "depends on itself",
	} {
		_, err := render(resource(t, "bundle", "{"+rules+"}"))
		wantProblem(t, err, kinds.ReasonInvalidSpec, words)
	}
}

func TestAnOverrideNeitherSetsNorQuotesASecret(t *testing.T) {
	secret := object(t, "{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: team}, data: {key: aHVudGVyMg==}}")
	for override, words := range map[string]string{
		"merge: {stringData: {key: other}}":                                      "cannot set a Secret's data",
		"merge: {data: [1]}":                                                     "does not fit",
		"jsonPatch: [{op: test, path: /data/key, value: guess}]":                 "cannot read a Secret",
		"jsonPatch: [{op: replace, path: /kind, value: ConfigMap}]":              "overrides[0]",
		"jsonPatch: [{op: copy, from: /data, path: /metadata/annotations}]":      "cannot read a Secret",
		"jsonPatch: [{op: copy, from: /data/key, path: /metadata/generateName}]": "cannot read a Secret",
	} {
		_, err := render(resource(t, "bundle", "{select: [{apiVersion: v1, kind: Secret, name: key}], overrides: [{"+override+"}]}"), secret)
		wantProblem(t, err, kinds.ReasonInvalidOverride, words)
		if err != nil && strings.Contains(err.Error(), "aHVudGVyMg") {
			t.Errorf("%s: the error quotes the Secret: %v", override, err)
		}
	}
}

func TestABundleAsksForItsWorkloadsAndKnowsItsClaims(t *testing.T) {
	bundle := resource(t, "bundle", `{manifests: [
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, template: {spec: {
      containers: [{name: main, resources: {limits: {cpu: 2}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}},
    {apiVersion: v1, kind: ConfigMap, metadata: {name: page}}]}`)
	base, err := render(bundle)
	demand := bundle.Demand(base)
	if err != nil || !kinds.DataOf(base.Content.Objects).PVCs || len(demand.Units) != 1 || demand.Units[0].Replicas != 3 || demand.Units[0].Pod.Requests.Cpu().Value() != 2 {
		t.Errorf("got %+v and %v", demand, err)
	}
}

func TestABundlesStatusIsBoundedWithTheWorstFirst(t *testing.T) {
	report := func(cluster string, health v1alpha1.Health, silent bool) kinds.Report {
		var detail assignment.BundleDetail
		for range 60 {
			detail.Objects = append(detail.Objects, v1alpha1.ObjectStatus{Health: health, Message: strings.Repeat("x", 2000)})
		}
		encoded, _ := json.Marshal(detail)
		return kinds.Report{Cluster: cluster, Silent: silent, Status: v1alpha1.AssignmentStatus{Detail: string(encoded)}}
	}
	bundle := resource(t, "bundle", "{}")
	bundle.Fold(assignment.Demand{}, []kinds.Report{
		report("fine", v1alpha1.HealthHealthy, false), report("silent", v1alpha1.HealthHealthy, true), report("bad", v1alpha1.HealthFailed, false),
		{Cluster: "garbled", Status: v1alpha1.AssignmentStatus{Detail: "{"}},
	})
	objects := bundle.Object().(*v1alpha1.Bundle).Status.Objects
	first, last := objects[0], objects[len(objects)-1]
	if len(objects) != assignment.MaxObjects || first.Cluster != "bad" || len(first.Message) > assignment.MaxValue || last.Health != v1alpha1.HealthUnknown {
		t.Errorf("got %d objects, from %+v to %+v", len(objects), first, last)
	}
}
