package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// dnsDefinition names external-dns's CRD.
const dnsDefinition = "dnsendpoints.externaldns.k8s.io"

// publicNames knows which resources have to hear of a change to a DNSEndpoint.
type publicNames struct {
	mu sync.Mutex
	// followed has the names of each resource's DNSEndpoints, whether or not they exist.
	followed map[v1alpha1.ResourceID][]string
	watching bool
}

func (p *publicNames) follow(id v1alpha1.ResourceID, hostnames []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.followed, id)
	for _, hostname := range hostnames {
		p.followed[id] = append(p.followed[id], assignment.DNSEndpointName(hostname))
	}
}

// followers returns the resources that follow a DNSEndpoint or, for "", any.
func (p *publicNames) followers(endpoint string) (ids []v1alpha1.ResourceID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, endpoints := range p.followed {
		if endpoint == "" || slices.Contains(endpoints, endpoint) {
			ids = append(ids, id)
		}
	}
	return ids
}

// watchNames starts the watch of DNSEndpoints once a resource needs it, since most hubs lack their CRD.
func (d *Dispatcher) watchNames(ctx context.Context) error {
	d.names.mu.Lock()
	defer d.names.mu.Unlock()
	if d.names.watching {
		return nil
	}
	_, err := kube.Watch(ctx, d.system, kube.Metadata(assignment.DNSEndpointKind), kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		d.wake(d.names.followers(cmp.Or(after, before).Name), 0)
	}))
	d.names.watching = err == nil
	return err
}

// loadDNS asks the API server, so that replicas never go on the word of a cache.
func (t *task) loadDNS(ctx context.Context, resource kinds.Resource) (*decide.DNS, error) {
	hostnames := decide.Hostnames(resource)
	t.names.follow(t.ID, hostnames)
	dns := &decide.DNS{Domains: t.domains, Published: map[string]assignment.PublicName{}}
	if len(hostnames) == 0 {
		return dns, nil
	}
	if err := t.background.Get(ctx, client.ObjectKey{Name: dnsDefinition}, kube.Metadata(definitions)); err != nil {
		dns.Unserved = true
		return dns, client.IgnoreNotFound(err)
	}
	if err := t.watchNames(ctx); err != nil {
		return nil, err
	}
	for _, hostname := range hostnames {
		stored, endpoint := kube.Untyped(assignment.DNSEndpointKind), &assignment.DNSEndpoint{}
		err := t.live.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: assignment.DNSEndpointName(hostname)}, stored)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err := cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, endpoint)); err != nil {
			return nil, fmt.Errorf("read the DNSEndpoint of %s: %w", hostname, err)
		}
		dns.Published[hostname] = endpoint.PublicName(hostname)
	}
	return dns, nil
}

// publish writes DNSEndpoints. Each write holds only for the state that was decided on, so no name changes hands by a race.
func (t *task) publish(ctx context.Context, published []assignment.PublicName) (failures error) {
	for _, name := range published {
		endpoint, err := runtime.DefaultUnstructuredConverter.ToUnstructured(name.DNSEndpoint())
		switch {
		case err != nil:
		case name.UID == "":
			err = t.live.Create(ctx, &unstructured.Unstructured{Object: endpoint})
		default:
			err = t.live.Patch(ctx, &unstructured.Unstructured{Object: endpoint}, kube.MergePatch(endpoint))
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("write the DNSEndpoint of %s: %w", name.Hostname, err))
		}
	}
	return failures
}

func (t *task) unpublish(ctx context.Context, published []assignment.PublicName) (failures error) {
	for _, name := range published {
		endpoint := kube.Metadata(assignment.DNSEndpointKind)
		endpoint.Namespace, endpoint.Name = names.SystemNamespace, assignment.DNSEndpointName(name.Hostname)
		failures = errors.Join(failures, kube.Delete(ctx, t.live, endpoint, client.Preconditions{UID: &name.UID}))
	}
	return failures
}
