package relay

import (
	"cmp"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
)

// owned is a pod with its resource.
type owned struct {
	*pods.Pod
	owner v1alpha1.ResourceID
}

// pods returns the pods that the request asks about, sorted by name. A run's pods are sorted by when their steps started.
func (c *call) pods() []owned {
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	var found []owned
	for _, pod := range c.Pods.All() {
		if !matches(c.Resource.Namespace, pod.Namespace) || !matches(c.PodNamespace, pod.Namespace) ||
			!matches(c.Pod, pod.Name) || !matches(c.Component, pod.Component) {
			continue
		}
		if owners := c.ownersOf(pod); slices.ContainsFunc(owners, c.Covers) {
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

func (p owned) container(name string) tenant.Container {
	return tenant.Container{Tenant: p.owner.Namespace, Namespace: p.Namespace, Pod: p.Name, Name: name}
}

// logged returns the containers whose logs a call is for: the one that it names, or else those of the pod's template.
func (p owned) logged(name string) []pods.Container {
	return slices.DeleteFunc(slices.Clone(p.Containers), func(container pods.Container) bool {
		return container.Name != name && (name != "" || container.Injected)
	})
}

func (c *call) list() error {
	for _, pod := range c.pods() {
		listed := tunnel.Pod{
			Namespace: pod.Namespace, Name: pod.Name, Resource: pod.owner, Component: pod.Component,
			Status: pod.Status(), Node: pod.NodeName, Created: pod.CreationTimestamp.Time,
		}
		for _, container := range pod.Containers {
			listed.Restarts += container.Restarts
			if container.Init {
				continue
			}
			listed.Containers++
			listed.Running = listed.Running || (container.Running && !container.Injected && !pod.Terminating)
			if container.Ready {
				listed.Ready++
			}
		}
		if err := c.caller.Send(tunnel.Encode(tunnel.Listed, listed)); err != nil {
			return err
		}
	}
	return nil
}
