package relay

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/lineage"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

// owned is a pod with its resource.
type owned struct {
	*pods.Pod
	owner v1alpha1.ResourceID
}

// pods returns the pods that the request asks about, sorted by name. A run's pods are sorted by when their steps started.
func (c *call) pods(ctx context.Context) []owned {
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	var found []owned
	operated := c.customResources()
	for _, pod := range c.Pods.All() {
		if !matches(c.Resource.Namespace, pod.Namespace) || !matches(c.PodNamespace, pod.Namespace) ||
			!matches(c.Pod, pod.Name) || !matches(c.Component, pod.Component) {
			continue
		}
		owners := c.ownersOf(pod)
		if len(owners) == 0 {
			owners = operated.ownersOf(ctx, c.Lineage, pod)
		}
		if slices.ContainsFunc(owners, c.Covers) {
			found = append(found, owned{Pod: pod, owner: owners[0]})
		}
	}
	slices.SortFunc(found, func(a, b owned) int {
		byName := cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		if c.Resource.Kind == assignment.KindWorkflowRun {
			return cmp.Or(a.StartedAt.Compare(b.StartedAt), byName)
		}
		return byName
	})
	return found
}

// ownersOf returns a pod's resources. A claimed worker has two: its Session or run, and its pool.
func (c *call) ownersOf(pod *pods.Pod) []v1alpha1.ResourceID {
	pool := v1alpha1.ResourceID{Kind: assignment.KindWorkerPool, Namespace: pod.Namespace, Name: pod.Pool}
	run := v1alpha1.ResourceID{Kind: assignment.KindWorkflowRun, Namespace: pod.Namespace, Name: pod.Run}
	switch owner, found := c.Runner.OwnerOf(pod); {
	case pod.Pool != "" && pod.Session != "":
		return []v1alpha1.ResourceID{{Kind: assignment.KindSession, Namespace: pod.Namespace, Name: pod.Session}, pool}
	case pod.Pool != "" && pod.Run != "":
		return []v1alpha1.ResourceID{run, pool}
	case pod.Run != "":
		return []v1alpha1.ResourceID{run}
	case pod.Pool != "":
		return []v1alpha1.ResourceID{pool}
	case found:
		return []v1alpha1.ResourceID{owner}
	}
	return nil
}

// customResources has the custom resources that exist, each with the resource that declares it.
type customResources struct {
	owners map[assignment.Ref]v1alpha1.ResourceID
	// namespaces has "" if one of them is cluster-scoped, and so may own pods anywhere.
	namespaces sets.Set[string]
}

func (c *call) customResources() customResources {
	custom := customResources{owners: map[assignment.Ref]v1alpha1.ResourceID{}, namespaces: sets.New[string]()}
	for owner, objects := range c.Runner.Objects(c.Covers) {
		for _, object := range objects {
			if !object.Missing && catalog.IsCustom(object.Group) {
				custom.owners[object.Ref] = owner
				custom.namespaces.Insert(object.Namespace)
			}
		}
	}
	return custom
}

// ownersOf returns the resource for whose custom resource an operator has made a pod, directly or through other objects.
func (r customResources) ownersOf(ctx context.Context, tracer *lineage.Tracer, pod *pods.Pod) []v1alpha1.ResourceID {
	if !r.namespaces.HasAny(pod.Namespace, "") {
		return nil
	}
	line := tracer.Descent(ctx, workloadOf(pod), func(ref assignment.Ref) bool { return r.owners[ref].Name != "" })
	if line == nil {
		return nil
	}
	return []v1alpha1.ResourceID{r.owners[line[0].Ref]}
}

func workloadOf(pod *pods.Pod) lineage.Link {
	return lineage.LinkTo(pod.WorkloadAPI, pod.Workload.Kind, pod.Namespace, pod.Workload.Name)
}

func (p owned) container(name string) tenant.Container {
	return tenant.Container{Tenant: p.owner.Namespace, Namespace: p.Namespace, Pod: p.Name, Name: name}
}

// logged returns the containers whose logs a call is for: the one that it names, or else those of the pod's template.
func (p owned) logged(name string) []pods.Container {
	return slices.DeleteFunc(slices.Clone(p.Containers), func(container pods.Container) bool {
		return container.Name != name && (name != "" || container.Injected)
	})
}

func (c *call) list(ctx context.Context) error {
	for _, pod := range c.pods(ctx) {
		if err := c.caller.Send(tunnel.Encode(tunnel.Listed, pod.listed())); err != nil {
			return err
		}
	}
	return nil
}

func (p owned) listed() tunnel.Pod {
	listed := tunnel.Pod{
		Namespace: p.Namespace, Name: p.Name, Resource: p.owner, Component: p.Component,
		Status: p.Status(), Node: p.NodeName, Created: p.CreationTimestamp.Time, IP: p.IP, Labels: p.Labels,
	}
	for _, container := range p.Containers {
		listed.Restarts += container.Restarts
		listed.Images = append(listed.Images, tunnel.Image{Container: container.Name, Image: container.Image, Init: container.Init})
		if container.Init {
			continue
		}
		listed.Containers++
		listed.Running = listed.Running || (container.Running && !container.Injected && !p.Terminating)
		if container.Ready {
			listed.Ready++
		}
	}
	return listed
}
