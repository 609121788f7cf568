package rig

import (
	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
)

// AssignmentName returns the name of the Assignments of one of the namespace's resources.
func (s Scene) AssignmentName(kind, name string) string {
	return names.Assignment(v1alpha1.ResourceID{Kind: kind, Namespace: s.Namespace, Name: name})
}

// Mailbox returns the same test's view of a cluster's mailbox on the hub.
func (s Scene) Mailbox(cluster string) Scene {
	return s.On(testbed.Hub).In(names.Mailbox(cluster))
}
