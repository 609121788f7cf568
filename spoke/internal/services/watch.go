package services

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/link"
)

const (
	workers = 4
	// definitionRecheck is a safety net: the watch of the CRDs tells of each change.
	definitionRecheck = time.Hour
)

// run follows the CRDs, and works on the queue, until ctx ends.
func (e *Exchange) run(ctx context.Context) error {
	_, err := kube.Watch(ctx, e.cache, kube.Metadata(definitionKind), kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		if shipped[cmp.Or(after, before).Name] != nil {
			e.definitions.changed.Send()
		}
	}))
	if err != nil {
		return err
	}
	var working sync.WaitGroup
	defer working.Wait()
	working.Go(func() {
		pace.Work(ctx, e.queue, workers, e.reconcile, func(name string, err error) {
			log.FromContext(ctx).Error(errors.New(kube.Explain(err)), "A Service could not be exported or imported", "service", name)
		})
	})
	var backoff pace.Backoff
	var problem link.Problem
	for watchesCore := false; ctx.Err() == nil; {
		served, err := e.install(ctx)
		if served && !watchesCore {
			err = e.watchCore(ctx)
			watchesCore = err == nil
		}
		if err == nil {
			err = e.setServed(ctx, served)
		}
		wait := definitionRecheck
		if err != nil && ctx.Err() == nil {
			problem.Log(ctx, "Services cannot be exported or imported", err)
			wait = backoff.Next()
		}
		e.definitions.changed.Wait(ctx, wait)
	}
	return nil
}

// setServed starts or ends the watches of the API's own kinds. Only one goroutine calls it.
func (e *Exchange) setServed(ctx context.Context, served bool) error {
	if served == e.definitions.served {
		return nil
	}
	if served {
		err := kube.WatchAll(ctx, e.cache, map[client.Object]toolscache.ResourceEventHandler{
			&mcs.ServiceImport{}: kube.OnChange(func(before, after *mcs.ServiceImport) { e.wakeFor(cmp.Or(after, before)) }),
			&mcs.ServiceExport{}: kube.OnChange(func(before, after *mcs.ServiceExport) {
				export := cmp.Or(after, before)
				e.wake(names.ServiceLink(export.Namespace, export.Name))
				e.mailbox.Load().indexChanged()
			}),
		})
		if err != nil {
			return err
		}
	}
	e.definitions.mu.Lock()
	e.definitions.served = served
	e.definitions.mu.Unlock()
	if !served {
		return errors.Join(e.cache.RemoveInformer(ctx, &mcs.ServiceExport{}), e.cache.RemoveInformer(ctx, &mcs.ServiceImport{}))
	}
	e.wakeAll(func(string) bool { return true })
	e.mailbox.Load().indexChanged()
	return nil
}

// watchCore starts the watches of Kubernetes' own kinds, which then last.
func (e *Exchange) watchCore(ctx context.Context) error {
	return kube.WatchAll(ctx, e.cache, map[client.Object]toolscache.ResourceEventHandler{
		&corev1.Service{}: kube.OnChange(func(before, after *corev1.Service) { e.wakeFor(cmp.Or(after, before)) }),
		&discoveryv1.EndpointSlice{}: kube.OnChange(func(before, after *discoveryv1.EndpointSlice) {
			slice := cmp.Or(after, before)
			e.wakeKnown(names.ServiceLink(slice.Namespace, cmp.Or(slice.Labels[v1alpha1.LabelService], slice.Labels[discoveryv1.LabelServiceName])))
		}),
		&corev1.ConfigMap{}: kube.OnChange(func(before, after *corev1.ConfigMap) {
			e.definitions.need()
			e.wake(strings.TrimPrefix(cmp.Or(after, before).Name, assignment.StoredLinkPrefix))
		}),
		&corev1.Namespace{}: kube.OnChange(func(before, after *corev1.Namespace) {
			if after != nil && (before == nil || !maps.Equal(before.Labels, after.Labels)) {
				e.wakeAll(func(namespace string) bool { return namespace == after.Name })
			}
		}),
		&corev1.Node{}: kube.OnChange(func(before, after *corev1.Node) {
			if before == nil || after == nil || fitnessOf(before) != fitnessOf(after) || !slices.Equal(before.Status.Addresses, after.Status.Addresses) {
				e.wakeAll(func(string) bool { return true })
			}
		}),
	})
}

// wake makes a Service known, so that it gets its pass even if the CRDs are not served yet.
func (e *Exchange) wake(name string) {
	e.reports.add(name)
	e.queue.Add(name)
}

// wakeFor wakes the Service that an object is, or was made for.
func (e *Exchange) wakeFor(object client.Object) {
	e.wakeKnown(names.ServiceLink(object.GetNamespace(), cmp.Or(object.GetLabels()[v1alpha1.LabelService], object.GetName())))
}

// wakeKnown ignores the many Services that are neither exported nor imported.
func (e *Exchange) wakeKnown(name string) {
	if _, known := e.reports.get(name); known {
		e.queue.Add(name)
	}
}

// wakeAll wakes the known Services, and those in the mailbox, of the namespaces that match.
func (e *Exchange) wakeAll(matches func(namespace string) bool) {
	for _, name := range append(e.reports.names(), e.mailbox.Load().names()...) {
		if matches(names.NamespaceOfLink(name)) {
			e.queue.Add(name)
		}
	}
}
