package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// exportedServices are each exported by narrowClusters, and imported by all of wideClusters.
const exportedServices, narrowClusters = 100, 10

func exports(ctx context.Context, set settings) error {
	set.clusters = wideClusters
	return onLarge(ctx, set, func(l *large) []step { return []step{l.enrol, l.export, l.idle, l.loseExporter, l.restart} })
}

func exportedService(i int) string {
	return names.ServiceLink(tenant, fmt.Sprint("service-", i))
}

// exportsOf returns the links of the Services that a simulated spoke exports.
func exportsOf(cluster int) (links []string) {
	for i := range narrowClusters {
		links = append(links, exportedService((cluster+i)%exportedServices))
	}
	return links
}

// offer does for one simulated spoke what its agent would: it lists its exports, and then reports three nodes' ports for each.
func (l *large) offer(ctx context.Context, cluster int) error {
	name, mailbox := simulated(cluster), names.Mailbox(simulated(cluster))
	network := v1alpha1.SpokeCluster{Spec: v1alpha1.SpokeClusterSpec{Network: &v1alpha1.Network{Expose: v1alpha1.ExposeNodePort}}}
	if err := l.hub().Patch(ctx, &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}, kube.MergePatch(network)); err != nil {
		return err
	}
	report := func(object client.Object, status kube.Operation) error {
		return until(ctx, func() error {
			if err := l.hub().Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
			return l.hub().Status().Patch(ctx, object, kube.JSONPatch(status))
		})
	}
	err := report(&v1alpha1.ServiceIndex{ObjectMeta: metav1.ObjectMeta{Namespace: mailbox, Name: names.ServiceIndex}},
		kube.Set("/status", v1alpha1.ServiceIndexStatus{Namespaces: []string{tenant}, Exports: exportsOf(cluster)}))
	port := v1alpha1.PortNumber{Port: 80, Protocol: corev1.ProtocolTCP}
	for i, link := range exportsOf(cluster) {
		set := v1alpha1.EndpointSet{Ports: []v1alpha1.PortTarget{{PortNumber: port, Target: int32(30000 + i)}}}
		for node := range 3 {
			set.Addresses = append(set.Addresses, v1alpha1.EndpointAddress{IP: fmt.Sprintf("10.%d.0.%d", cluster, node+1)})
		}
		err = errors.Join(err, report(&v1alpha1.ServiceLink{ObjectMeta: metav1.ObjectMeta{Namespace: mailbox, Name: link}},
			kube.Set("/status", v1alpha1.ServiceLinkStatus{ObservedGeneration: 1, Export: &v1alpha1.ExportedService{
				Created: metav1.Now(), Endpoints: []v1alpha1.EndpointSet{set},
				ServiceProperties: v1alpha1.ServiceProperties{Type: "ClusterSetIP", Ports: []v1alpha1.ServicePort{{PortNumber: port}}, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}},
			}})))
	}
	return err
}

// awaitImports waits until every cluster imports some Services from a number of sources each.
func (l *large) awaitImports(ctx context.Context, links []string, sources int) error {
	for _, name := range links {
		err := until(ctx, func() error {
			var list v1alpha1.ServiceLinkList
			if err := l.hub().List(ctx, &list, client.MatchingFields{"metadata.name": name}); err != nil {
				return err
			}
			if len(list.Items) != l.size || slices.ContainsFunc(list.Items, func(link v1alpha1.ServiceLink) bool {
				return link.Spec.Import == nil || len(link.Spec.Import.Sources) != sources
			}) {
				pace.Sleep(ctx, time.Second)
				return fmt.Errorf("not every cluster imports %s from %d clusters", name, sources)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *large) export(ctx context.Context) error {
	var all []string
	for i := range exportedServices {
		all = append(all, exportedService(i))
	}
	began, written := time.Now(), l.countWrites()
	if err := each(ctx, l.size, func(i int) error { return l.offer(ctx, i) }); err != nil {
		return err
	}
	err := l.awaitImports(ctx, all, narrowClusters)
	w, writeErr := written()
	after, costErr := l.costOf(testbed.Hub)
	row(fmt.Sprintf("%d Services, each exported by %d clusters and imported by all", exportedServices, narrowClusters), "",
		"%.0f s; %d writes; the hub then has %d MiB", time.Since(began).Seconds(), w.all, after.resident)
	return errors.Join(err, writeErr, costErr)
}

func (l *large) loseExporter(ctx context.Context) error {
	began, written := time.Now(), l.countWrites()
	l.lose()
	err := l.awaitImports(ctx, exportsOf(0), narrowClusters-1)
	took := time.Since(began)
	pace.Sleep(ctx, aftermath)
	w, writeErr := written()
	row(fmt.Sprintf("The loss of a cluster that exports %d of them", narrowClusters), fmt.Sprintf("%d imports change", narrowClusters*l.size),
		"%s; done after %.0f s", w, took.Seconds())
	return errors.Join(err, writeErr)
}
