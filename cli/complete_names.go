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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/settings"
	"nave.dev/nave/pkg/assignment"
)

// completionPatience is how long a press of Tab waits for the hub.
const completionPatience = 2 * time.Second

// plainWord is what a shell takes as it is. An orphan's name is a spoke's word, and may be anything.
var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// question is one press of Tab that the hub can answer.
type question struct {
	hub       client.Reader
	namespace string
	// args are those before the word that is being typed.
	args  []string
	typed string
}

// lookup returns candidates, and none for what it may not or cannot read.
type lookup func(context.Context, question) []string

// live completes with names from the hub. It says nothing of a failure, which would land in the line being typed.
func live(env *environment, find lookup) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		found, _ := abandonable(ctx, func() ([]string, error) {
			q, err := newQuestion(env, cmd)
			if err != nil {
				return nil, err
			}
			q.args, q.typed = args, typed
			return find(ctx, q), nil
		})
		return offer(slices.DeleteFunc(found, func(word string) bool { return !plainWord.MatchString(word) }), typed)
	}
}

func newQuestion(env *environment, cmd *cobra.Command) (q question, err error) {
	if err := settings.Resolve(cmd); err != nil {
		return q, err
	}
	silent := &environment{flags: env.flags, IOStreams: genericiooptions.IOStreams{ErrOut: io.Discard}}
	config, err := silent.config()
	if err != nil {
		return q, err
	}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	if q.namespace, err = silent.namespace(); err != nil {
		return q, err
	}
	q.hub, err = silent.client(config)
	return q, err
}

// names lists a kind's objects, in the namespace if the kind has one.
func (q question) names(ctx context.Context, version schema.GroupVersion, kind string) (all []string) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(version.WithKind(kind + "List"))
	if q.hub.List(ctx, list, client.InNamespace(q.namespace)) != nil {
		return nil
	}
	for _, item := range list.Items {
		all = append(all, item.Name)
	}
	return all
}

func namespaceNames(ctx context.Context, q question) []string {
	return q.names(ctx, corev1.SchemeGroupVersion, "Namespace")
}

func clusterNames(ctx context.Context, q question) []string {
	return q.names(ctx, v1alpha1.GroupVersion, kindSpokeCluster)
}

// namesOf finds the names of one kind, and references to it once its KIND/ has been typed.
func namesOf(kind string) lookup {
	return func(ctx context.Context, q question) []string {
		if strings.Contains(q.typed, "/") {
			return references(kind)(ctx, q)
		}
		return q.names(ctx, v1alpha1.GroupVersion, kind)
	}
}

// references finds KIND/NAME for some kinds. A kind that has been typed keeps its spelling, as in pools/shells.
func references(accepted ...string) lookup {
	return func(ctx context.Context, q question) []string {
		spelling, _, hasKind := strings.Cut(q.typed, "/")
		found := make([][]string, len(accepted))
		var lists sync.WaitGroup
		for i, kind := range accepted {
			prefix := strings.ToLower(kind) + "/"
			if id, _ := parseReference(spelling+"/name", allKinds()); hasKind && id.Kind == kind {
				prefix = spelling + "/"
			} else if !strings.HasPrefix(prefix, q.typed) {
				continue
			}
			lists.Go(func() { found[i] = surround(prefix, q.names(ctx, v1alpha1.GroupVersion, kind), "") })
		}
		lists.Wait()
		return slices.Concat(found...)
	}
}

// partsOf finds the names in a list of the resource that the arguments name, if that is of a kind or the kind is "".
func partsOf(kind string, path ...string) lookup {
	return func(ctx context.Context, q question) []string {
		for _, arg := range q.args {
			reference, _, _ := strings.Cut(arg, ":")
			if id, err := parseReference(reference, allKinds()); err == nil && (kind == "" || kind == id.Kind) {
				return q.parts(ctx, id, path...)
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
	return surround("", q.parts(ctx, v1alpha1.ResourceID{Kind: assignment.KindWorkflow, Name: name}, "spec", "parameters"), "=")
}

func (q question) parts(ctx context.Context, id v1alpha1.ResourceID, path ...string) (all []string) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(id.Kind))
	if q.hub.Get(ctx, client.ObjectKey{Namespace: q.namespace, Name: id.Name}, object) != nil {
		return nil
	}
	parts, _, _ := unstructured.NestedSlice(object.Object, path...)
	for _, part := range parts {
		fields, _ := part.(map[string]any)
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
