package dashboard

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/pkg/names"
)

// Scope says which namespaces the dashboard serves.
type Scope struct {
	// Namespace is what a page shows until its user chooses another. It is empty for all namespaces.
	Namespace string
	// Locked refuses every other namespace.
	Locked bool
}

// check refuses an invalid namespace, and one that is locked out. "" stands for all namespaces.
func (s Scope) check(namespace string) error {
	switch {
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("namespace: %q is not a valid name", namespace)
	case s.Locked && namespace != s.Namespace:
		return fmt.Errorf("namespace: this dashboard shows %s only, since it was started with --lock-namespace", s.Namespace)
	}
	return nil
}

// choose returns the namespace that a page has asked for: "*" for all, or "" for the one that the dashboard started with.
func (s Scope) choose(asked string) (namespace string, err error) {
	switch asked {
	case "":
		return s.Namespace, nil
	case "*":
		return "", s.check("")
	}
	return asked, s.check(asked)
}

type scopeCall struct {
	// Namespace is as for Scope.choose.
	Namespace string `json:"namespace"`
}

// hello tells a page whose updates have stopped whether the server is there, and serves its namespace.
func (s *server) hello(_ context.Context, call scopeCall) (bool, error) {
	_, err := s.scope.choose(call.Namespace)
	return true, err
}

type namespacesAnswer struct {
	Names []string `json:"names"`
	// Partial says that the user may not list namespaces, so that Names has only those that the command was told of.
	Partial bool `json:"partial"`
	Locked  bool `json:"locked"`
}

// namespaces returns those to offer in the switcher.
func (s *server) namespaces(ctx context.Context, _ struct{}) (namespacesAnswer, error) {
	if s.scope.Locked {
		return namespacesAnswer{Names: []string{s.scope.Namespace}, Locked: true}, nil
	}
	all, err := s.hub.Names(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"))
	if apierrors.IsForbidden(err) {
		return namespacesAnswer{Names: []string{s.hub.Namespace}, Partial: true}, nil
	}
	// A large fleet's mailboxes would bury the users' namespaces.
	return namespacesAnswer{Names: slices.DeleteFunc(all, func(name string) bool {
		_, isMailbox := names.ClusterOf(name)
		return isMailbox
	})}, err
}
