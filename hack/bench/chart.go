package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/origin"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/pace"
)

// chartWorkloads is how many workloads the chart has, each with a Service and a ConfigMap of 2 KiB.
const chartWorkloads = 5

func addOn(version string) origin.Chart {
	files := origin.Files{
		"values.yaml":            "rules: |\n" + strings.Repeat("  - {alert: Slow, expr: 'latency > 1', for: 5m, labels: {a: b}}\n", 32),
		"templates/_helpers.tpl": `{{ define "labels" }}{app.kubernetes.io/instance: {{ .Release.Name }}, helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}}{{ end }}`,
	}
	for i := range chartWorkloads {
		files[fmt.Sprintf("templates/part-%d.yaml", i)] = strings.ReplaceAll(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, labels: {{ include "labels" . }}}, data: {rules: {{ toJson .Values.rules }}}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME, labels: {{ include "labels" . }}}, spec: {selector: {app: NAME}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {{ include "labels" . }}}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}, annotations: {rules: {{ sha256sum .Values.rules }}}}
    spec: {containers: [{name: main, image: "NAME:{{ .Chart.Version }}", args: ["--cluster={{ .Values.cluster }}"]}]}
`, "NAME", fmt.Sprint("part-", i))
	}
	return origin.Chart{Name: "add-on", Version: version, Files: files}
}

// chart keeps one chart on all simulated spokes, with a value for each.
func chart(ctx context.Context, set settings) error {
	server, err := origin.Start(origin.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	server.Publish(addOn("1.0.0"))
	return onLarge(ctx, set, func(l *large) []step {
		install := func(ctx context.Context) error { return l.installChart(ctx, server) }
		return []step{l.enrol, install, l.idle, l.restart}
	})
}

func (l *large) installChart(ctx context.Context, server *origin.Server) error {
	const name = "add-on"
	quiet, err := oneByOne(20, l.singleApp(ctx, "quiet", 1))
	if err != nil {
		return err
	}
	row("Another tenant's new App until Ready, beforehand", "", "%s at the median, %s at worst", rounded(quantile(quiet, 0.5)), rounded(quantile(quiet, 1)))
	storedBefore, storedErr := l.storedBytes(ctx)
	before, costErr := l.costOf(testbed.Hub)
	if err := errors.Join(storedErr, costErr); err != nil {
		return err
	}

	written := l.countWrites()
	meanwhile, took, err := l.beside(ctx, func() (time.Duration, error) {
		return l.untilReady(ctx, "ClusterBundle", 1, func(int) client.Object {
			return &v1alpha1.ClusterBundle{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.BundleSpec{
				Source: &v1alpha1.BundleSource{Helm: &v1alpha1.HelmSource{Repository: server.Repository(), Chart: name}},
				Values: &runtime.RawExtension{Raw: []byte(`{"cluster":"${nave.cluster}"}`)},
			}}
		})
	}, l.singleApp(ctx, "meanwhile", 1))
	if err != nil {
		return err
	}
	pace.Sleep(ctx, aftermath)
	after, costErr := l.costOf(testbed.Hub)
	stored, storedErr := l.storedBytes(ctx)
	w, writeErr := written()
	row(fmt.Sprintf("A chart of %d objects until Ready on all", 3*chartWorkloads), "", "%.1f s; %.1f s of the hub's CPU, and %.1f s of its children's",
		took.Seconds(), after.cpuSeconds-before.cpuSeconds, after.childSeconds-before.childSeconds)
	row("The hub's memory before, at its peak, and after", "", "%d, %d and %d MiB", before.resident, after.peak, after.resident)
	row("Stored in etcd, and writes, with the other tenant's", "", "%.1f MiB; %s", float64(stored-storedBefore)/mebibyte, w)
	row(fmt.Sprintf("Another tenant's new App meanwhile, of %d", len(meanwhile)), "quick", "%s at the median, %s at worst", rounded(quantile(meanwhile, 0.5)), rounded(quantile(meanwhile, 1)))
	return errors.Join(costErr, storedErr, writeErr)
}

// storedBytes adds up the values in the hub's etcd, without their history.
func (l *large) storedBytes(ctx context.Context) (sum int, _ error) {
	etcd, err := l.Etcd(testbed.Hub)
	if err != nil {
		return 0, err
	}
	defer func() { _ = etcd.Close() }()
	all, err := etcd.Get(ctx, "/", clientv3.WithPrefix())
	if err != nil {
		return 0, err
	}
	for _, pair := range all.Kvs {
		sum += len(pair.Value)
	}
	return sum, nil
}
