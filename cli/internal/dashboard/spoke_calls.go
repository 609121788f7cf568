package dashboard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/cli/internal/spokeapi"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/tunnel"
)

// shareCall names one cluster's share of a resource.
type shareCall struct {
	resourceCall
	Cluster string `json:"cluster"`
}

type objectCall struct {
	shareCall
	Object assignment.Ref `json:"object"`
}

// gathered is what a cluster has answered. Gap says what is missing from it.
type gathered[T any] struct {
	Items []T    `json:"items"`
	Gap   string `json:"gap,omitempty"`
}

// gather asks for something of one share.
func gather[T any](ctx context.Context, s *server, call shareCall, ask func(remote.Target, context.Context) ([]T, error)) (gathered[T], error) {
	id, err := s.idOf(call.resourceCall)
	if err == nil {
		err = checkCluster(call.Cluster)
	}
	if err != nil {
		return gathered[T]{}, err
	}
	var mu sync.Mutex
	var gaps []string
	items, err := ask(remote.Target{Hub: s.hub, Tokens: &s.tokens, Request: tunnel.Request{Resource: id, Cluster: call.Cluster}, Missed: func(gap tunnel.Gap) {
		mu.Lock()
		defer mu.Unlock()
		gaps = append(gaps, gap.Cluster+": "+gap.Cause)
	}}, ctx)
	return gathered[T]{Items: append([]T{}, items...), Gap: strings.Join(gaps, "; ")}, err
}

func (s *server) objects(ctx context.Context, call shareCall) (gathered[tunnel.Object], error) {
	return gather(ctx, s, call, remote.Target.Objects)
}

func (s *server) events(ctx context.Context, call shareCall) (gathered[tunnel.Event], error) {
	return gather(ctx, s, call, remote.Target.Events)
}

// manifest returns an object as YAML. It has to be in the resource's tree, so that a page cannot read whatever the user can.
func (s *server) manifest(ctx context.Context, call objectCall) (string, error) {
	tree, err := s.objects(ctx, call.shareCall)
	i := slices.IndexFunc(tree.Items, func(object tunnel.Object) bool { return object.Ref == call.Object && !object.Missing })
	switch {
	case err != nil:
		return "", err
	case i < 0 && tree.Gap != "":
		return "", errors.New(tree.Gap)
	case i < 0:
		return "", fmt.Errorf("%s is not among the resource's objects on %s", call.Object, call.Cluster)
	case call.Object.Group == "" && call.Object.Kind == "Secret":
		return "", errors.New("the dashboard shows no Secret")
	}
	spoke, err := dynamic.NewForConfig(s.spokeConfig(call.Cluster))
	if err != nil {
		return "", err
	}
	found := tree.Items[i]
	object, err := spoke.Resource(schema.GroupVersionResource{Group: found.Group, Version: found.Version, Resource: found.Plural}).
		Namespace(found.Namespace).Get(ctx, found.Name, metav1.GetOptions{})
	if err != nil {
		return "", spokeError(err, call.Namespace == "")
	}
	object.SetManagedFields(nil)
	manifest, err := yaml.Marshal(object.Object)
	return string(manifest), err
}

// spokeError words a failure to read a spoke's API. The command line's advice on flags would not help here.
func spokeError(err error, wholeCluster bool) error {
	if wholeCluster && (errors.Is(err, spokeapi.ErrNoRole) || apierrors.IsForbidden(err)) && !strings.Contains(err.Error(), "--remote-access") {
		return fmt.Errorf("that needs the role %s on the hub", access.FleetViewer)
	}
	return errors.New(spokeapi.Cause(err))
}
