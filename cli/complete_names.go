package cli

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/clusterlist"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/settings"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

// completionTimeout is how long a press of Tab waits for the hub.
const completionTimeout = 2 * time.Second

// plainWord matches a word that a shell does not interpret. An orphan's name comes from a spoke, and could be anything.
var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// question is one press of Tab that the hub can answer.
type question struct {
	hub *hubclient.Hub
	// args are the arguments before the word that is being typed.
	args  []string
	typed string
}

// lookup returns the candidates for a question, or none if the hub cannot be read.
type lookup func(context.Context, question) []string

// fromHub completes with names from the hub. It prints no errors, because they would land in the line being typed.
func fromHub(env *environment, find lookup) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		found, _ := abandonable(ctx, func() ([]string, error) {
			if err := settings.Resolve(cmd); err != nil {
				return nil, err
			}
			silent := newEnvironment(genericiooptions.IOStreams{ErrOut: io.Discard})
			silent.flags = env.flags
			hub, err := silent.connect(ctx, forbidPrompts)
			if err != nil {
				return nil, err
			}
			return find(ctx, question{hub: hub, args: args, typed: typed}), nil
		})
		return offer(slices.DeleteFunc(found, func(word string) bool { return !plainWord.MatchString(word) }), typed)
	}
}

// forbidPrompts keeps a credential plugin from reading standard input.
func forbidPrompts(_ context.Context, config *rest.Config) error {
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	return nil
}

func completeCluster(env *environment) cobra.CompletionFunc {
	return firstArgument(fromHub(env, clusterNames))
}

func completeResource(env *environment, kinds ...string) cobra.CompletionFunc {
	return firstArgument(fromHub(env, references(kinds...)))
}

func (q question) names(ctx context.Context, kind string) []string {
	all, _ := q.hub.Names(ctx, v1alpha1.GroupVersion.WithKind(kind))
	return all
}

func namespaceNames(ctx context.Context, q question) []string {
	all, _ := q.hub.Names(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"))
	return all
}

func clusterNames(ctx context.Context, q question) []string {
	all, err := q.hub.Names(ctx, v1alpha1.GroupVersion.WithKind(hubclient.KindSpokeCluster))
	if apierrors.IsForbidden(err) {
		admitting, _ := clusterlist.Query{Selector: labels.Everything()}.Find(ctx, q.hub)
		for _, cluster := range admitting.Clusters {
			all = append(all, cluster.Name)
		}
	}
	return all
}

// namesOf finds the names of one kind, or KIND/NAME once the user has typed a slash.
func namesOf(kind string) lookup {
	return func(ctx context.Context, q question) []string {
		if strings.Contains(q.typed, "/") {
			return references(kind)(ctx, q)
		}
		return q.names(ctx, kind)
	}
}

// references finds KIND/NAME for some kinds. A kind that has been typed keeps its spelling, as in pools/shells.
func references(offered ...string) lookup {
	return func(ctx context.Context, q question) []string {
		spelling, _, hasKind := strings.Cut(q.typed, "/")
		found := make([][]string, len(offered))
		var lists sync.WaitGroup
		for i, kind := range offered {
			prefix := strings.ToLower(kind) + "/"
			if id, _ := parseReference(spelling+"/name", kinds.OfResources); hasKind && id.Kind == kind {
				prefix = spelling + "/"
			} else if !strings.HasPrefix(prefix, q.typed) {
				continue
			}
			lists.Go(func() { found[i] = surround(prefix, q.names(ctx, kind), "") })
		}
		lists.Wait()
		return slices.Concat(found...)
	}
}

// entriesOf finds the names in a list field of the resource in the arguments. A kind of "" accepts any resource.
func entriesOf(kind string, path ...string) lookup {
	return func(ctx context.Context, q question) []string {
		for _, arg := range q.args {
			reference, _, _ := strings.Cut(arg, ":")
			if id, err := parseReference(reference, kinds.OfResources); err == nil && (kind == "" || kind == id.Kind) {
				return q.entries(ctx, id.Kind, id.Name, path...)
			}
		}
		return nil
	}
}

func parameterNames(ctx context.Context, q question) []string {
	name, isWorkflow := nameOf(assignment.KindWorkflow, append(q.args, "")[0])
	if !isWorkflow {
		return nil
	}
	return surround("", q.entries(ctx, assignment.KindWorkflow, name, "spec", "parameters"), "=")
}

func (q question) entries(ctx context.Context, kind, name string, path ...string) (all []string) {
	id := hubclient.ID(kind, q.hub.Namespace, name)
	object := hubclient.Empty(id)
	if q.hub.Read(ctx, id, object) != nil {
		return nil
	}
	entries, _, _ := unstructured.NestedSlice(object.Object, path...)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		if name, is := fields["name"].(string); is {
			all = append(all, name)
		}
	}
	return all
}

func surround(prefix string, names []string, suffix string) (all []string) {
	for _, name := range names {
		all = append(all, prefix+name+suffix)
	}
	return all
}
