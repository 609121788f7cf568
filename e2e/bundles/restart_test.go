package bundles_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

const envFromSettings = "envFrom: [{configMapRef: {name: settings}}]"

func mounting(name, mount string) string {
	template := flow.Pods("web:1", "volumeMounts: [{name: v, mountPath: /etc/v"+mount+"}]")
	return deployment(name, strings.Replace(template, "spec: {", "spec: {volumes: [{name: v, configMap: {name: settings}}], ", 1))
}

// rolled makes a change, and names the Deployments on eu whose pods that has replaced by the time the bundle is Ready.
func rolled(s rig.Scene, change func()) string {
	s.T.Helper()
	var before appsv1.DeploymentList
	rig.Must(s.T, s.On(eu).Client().List(s.T.Context(), &before, client.InNamespace(s.Namespace)))
	change()
	s.Nave("rollout", "status", "bundle/shop")
	var replaced []string
	for _, old := range before.Items {
		now := rig.Get[appsv1.Deployment](s.On(eu), old.Name)
		if rig.Equal(old.Spec.Template, now.Spec.Template) != nil {
			replaced = append(replaced, old.Name)
			rig.Must(s.T, rig.Expect(now.Status.ObservedGeneration == now.Generation && now.Status.UpdatedReplicas == now.Status.Replicas,
				"the bundle is Ready while %s has the status %+v", now.Name, now.Status))
		}
	}
	return strings.Join(replaced, " ")
}

func TestWorkloadsRollWhenConfigurationThatTheyCannotReloadChanges(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	apply := func(settings string, spec ...string) func() {
		return func() {
			s.Apply(bundle("shop", append(spec, manifests(settings, deployment("env", flow.Pods("web:1", envFromSettings)),
				mounting("file", ", subPath: key"), mounting("folder", ""), deployment("other", flow.Pods("web:1"))))...))
		}
	}
	rolled(s, apply(configMap("settings", "1")))
	for _, tc := range []struct {
		change func()
		want   string
	}{
		{apply(configMap("settings", "2")), "env file"},
		{apply(configMap("settings, labels: {team: a}", "2")), ""},
		{apply(configMap("settings", "2"), "restartOnConfigChange: Always"), ""},
		{apply(configMap("settings", "3"), "restartOnConfigChange: Always"), "env file folder"},
		{apply(configMap("settings", "4"), "restartOnConfigChange: Never"), ""},
		{apply(configMap("settings", "5"), "ignore: [{target: {kind: ConfigMap}, paths: [data]}]"), ""},
		{apply(configMap("settings, annotations: {nave.dev/wave: '1'}", "6")), "env file"},
		{apply(configMap("settings", "7"), "ignore: [{target: {kind: Deployment}, paths: [spec.template.metadata.annotations]}]"), "env file"},
		{func() { s.Nave("rollout", "restart", "bundle/shop", "--component", "deployment/other") }, "other"},
		{func() { s.Nave("rollout", "restart", "bundle/shop") }, "env file folder other"},
	} {
		rig.Must(t, rig.Equal(tc.want, rolled(s, tc.change)))
	}
	_, err := s.TryNave("", "rollout", "restart", "bundle/shop", "--component", "evn")
	rig.Must(t, rig.Fails(err, "Deployment/env"))
}

func TestARollForASecretTellsNothingOfItAndOutlivesItsBundle(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	secret := func(password string) func() {
		return func() { s.Apply(flow.Object("v1", "Secret", "login", "stringData: {password: "+password+"}")) }
	}
	apply := func() {
		s.Apply(bundle("shop", "deletionPolicy: Orphan", "select: [{apiVersion: v1, kind: Secret, name: login}]",
			manifests(deployment("web", flow.Pods("web:1", "env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: password}}}]")))))
	}
	secret("first")()
	rolled(s, apply)
	rig.Must(t, rig.Equal("web", rolled(s, secret("second"))))
	annotations := rig.Get[appsv1.Deployment](s.On(eu), "web").Spec.Template.Annotations
	_, err := time.Parse(time.RFC3339, annotations[v1alpha1.AnnotationConfigChanged])
	rig.Must(t, err, rig.Equal(1, len(annotations)))

	s.Kubectl("delete", "bundle", "shop")
	rig.Must(t, rig.Equal("", rolled(s, apply)))
}

func TestAnAdoptionRestartsNothingAndAnOptionalConfigMapCountsWhenItComesAndGoes(t *testing.T) {
	t.Parallel()
	s := fleet.Scene(t)
	web := deployment("web", flow.Pods("web:1", "envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: extra, optional: true}}]"))
	s.On(eu).Apply(flow.Object("v1", "Namespace", s.Namespace+", labels: {"+v1alpha1.LabelTenant+": 'true'}"))
	s.On(eu).Apply(flow.Documents(configMap("settings", "theirs"), web))
	apply := func(configs ...string) func() {
		return func() { s.Apply(bundle("shop", "adopt: Always", manifests(append(configs, web)...))) }
	}
	rig.Must(t, rig.Equal("", rolled(s, apply(configMap("settings", "ours")))))
	rig.Must(t, rig.Equal("web", rolled(s, apply(configMap("settings", "edited")))))
	rig.Must(t, rig.Equal("web", rolled(s, apply(configMap("settings", "edited"), configMap("extra", "1")))))
	rig.Must(t, rig.Equal("web", rolled(s, apply(configMap("settings", "edited")))))
}

func TestAnAgentWhoseLedgerKnowsOfNoConfigurationRollsOnlyForALaterChange(t *testing.T) {
	s := fleet.Scene(t)
	apply := func(value string) {
		s.Apply(bundle("shop", manifests(configMap("settings", value), deployment("web", flow.Pods("web:1", envFromSettings)))))
	}
	// upgrade leaves the ledger as an agent that restarted nothing would have.
	upgrade := func(meanwhile func()) {
		start, system := s.Stop(eu), s.On(eu).In(names.SystemNamespace)
		stored := rig.Get[v1alpha1.Assignment](system, s.AssignmentName("Bundle", "shop"))
		ledger, _, err := assignment.LedgerOf(stored)
		for _, entry := range ledger.Objects {
			entry.Configs = nil
		}
		record, recordErr := assignment.RecordOfCopy(stored)
		record.Ledger = assignment.Compress(text.JSON(ledger))
		stored.Spec.Record = record.String()
		rig.Must(t, err, recordErr, system.Client().Update(t.Context(), stored))
		meanwhile()
		start()
		rig.Await(system, stored.Name, func(a *v1alpha1.Assignment) error {
			_, plain, _ := assignment.LedgerOf(a)
			return rig.Mentions(string(plain), `"configs"`)
		})
	}
	rolled(s, func() { apply("1") })
	rig.Must(t, rig.Equal("", rolled(s, func() { upgrade(func() {}) })))
	rig.Must(t, rig.Equal("web", rolled(s, func() { upgrade(func() { apply("2") }) })))
}
