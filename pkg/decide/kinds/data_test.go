package kinds_test

import (
	"testing"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

func TestWhatTiesContentToItsCluster(t *testing.T) {
	const (
		stateless = ", annotations: {nave.dev/stateless: 'true'}"
		mounts    = "{spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]}}"
	)
	of := func(apiVersion, kind, metadata, spec string) string {
		return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: data" + metadata + "}, spec: {" + spec + "}}"
	}
	for name, tc := range map[string]struct {
		manifests string
		want      assignment.Data
	}{
		"a Deployment":                      {of("apps/v1", "Deployment", "", ""), assignment.Data{}},
		"an unknown custom resource":        {of("example.com/v1", "Database", "", ""), assignment.Data{Object: "Database team/data"}},
		"one that says it is stateless":     {of("example.com/v1", "Database", stateless, ""), assignment.Data{}},
		"a database of the catalog":         {of("postgresql.cnpg.io/v1", "Cluster", "", ""), assignment.Data{Object: "Cluster team/data"}},
		"a stateless kind of the catalog":   {of("monitoring.coreos.com/v1", "ServiceMonitor", "", ""), assignment.Data{}},
		"one that says it is not":           {of("cert-manager.io/v1", "Certificate", ", annotations: {nave.dev/stateless: 'false'}", ""), assignment.Data{Object: "Certificate team/data"}},
		"one that mounts a claim":           {of("argoproj.io/v1alpha1", "Rollout", "", "template: "+mounts), assignment.Data{PVCs: true}},
		"one that makes claims":             {of("apps.kruise.io/v1alpha1", "CloneSet", "", "volumeClaimTemplates: [{}]"), assignment.Data{PVCs: true, Object: "CloneSet team/data"}},
		"a CronJob that mounts a claim":     {of("batch/v1", "CronJob", "", "jobTemplate: {spec: {template: "+mounts+"}}"), assignment.Data{PVCs: true}},
		"a scratch claim, and its user":     {of("v1", "PersistentVolumeClaim", stateless, "") + ", " + of("apps/v1", "Deployment", "", "template: "+mounts), assignment.Data{}},
		"a claim that goes with its pod":    {of("v1", "Pod", "", "volumes: [{name: a, ephemeral: {volumeClaimTemplate: {}}}]"), assignment.Data{}},
		"a StatefulSet that says stateless": {of("apps/v1", "StatefulSet", stateless, "volumeClaimTemplates: [{}]"), assignment.Data{}},
	} {
		rendering, err := render(resource(t, "bundle", "{manifests: ["+tc.manifests+"]}"))
		if got := kinds.DataOf(rendering.Content.Objects); err != nil || got != tc.want {
			t.Errorf("%s: want %+v, got %+v and %v", name, tc.want, got, err)
		}
	}
}

func TestAPoolThatMountsAClaimHoldsData(t *testing.T) {
	rendering, err := render(resource(t, "workerpool", `{maxWorkers: 1, template: {spec: {
    containers: [{name: main, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: home}}]}}}`))
	if err != nil || !kinds.DataOf(rendering.Content.Objects).PVCs {
		t.Errorf("got no claim, and the error %v", err)
	}
}
