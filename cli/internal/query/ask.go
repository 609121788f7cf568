package query

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"nave.dev/nave/pkg/pace"
)

const (
	pageSize     = 500
	pagePatience = time.Minute
	maxPageBytes = 512 << 20
	acceptTable  = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"
)

// asker puts a query to one cluster.
type asker struct {
	Query
	config *rest.Config
	slots  chan struct{}
	send   func(Answer)

	server rest.Interface
	// failure is the last error that was sent, so that a watch tells of an outage once.
	failure string
	// listed says that the cluster has taken the query before, so that a refusal may pass.
	listed bool
}

// listing is one kind of a query, as one cluster serves it.
type listing struct {
	Answer
	// version is how far the list or the watch has come.
	version string
	columns []metav1.TableColumnDefinition
}

// run returns when the cluster has nothing more to say.
func (a *asker) run(ctx context.Context) {
	for a.ask(ctx) {
		if !pace.Sleep(ctx, rewatchDelay) {
			return
		}
	}
}

// ask lists, and then watches if the query says so. It reports whether to ask again.
func (a *asker) ask(ctx context.Context) bool {
	listings, err := a.list(ctx)
	if err == nil && a.Watch {
		a.failure, a.listed = "", true
		watches, ctx := errgroup.WithContext(ctx)
		for _, l := range listings {
			watches.Go(func() error { return a.watch(ctx, l) })
		}
		err = watches.Wait()
	}
	// A watch that has fallen behind only has to list again.
	if err != nil && err.Error() != a.failure && (!a.Watch || !apierrors.IsResourceExpired(err)) {
		a.failure = err.Error()
		a.send(Answer{Err: err})
	}
	hopeless := (apierrors.IsForbidden(err) && !a.listed) || apierrors.IsBadRequest(err) || apierrors.IsMethodNotSupported(err)
	return a.Watch && err != nil && !hopeless
}

func (a *asker) list(ctx context.Context) ([]*listing, error) {
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	listings, err := a.resolve()
	for _, l := range listings {
		next, err := a.page(ctx, l, "")
		for err == nil && next != "" {
			next, err = a.page(ctx, l, next)
		}
		if err != nil {
			return nil, err
		}
	}
	return listings, err
}

// resolve asks the cluster what the wanted kinds are, since each has its own CRDs and versions.
func (a *asker) resolve() (listings []*listing, _ error) {
	server, err := discovery.NewDiscoveryClientForConfig(a.config)
	if err != nil {
		return nil, err
	}
	// Discovery's own client gives up on an answer after some seconds, which would end a watch.
	plain := rest.CopyConfig(a.config)
	plain.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	if a.server, err = rest.UnversionedRESTClientFor(plain); err != nil {
		return nil, err
	}
	served := memory.NewMemCacheClient(server)
	if _, err := served.ServerGroups(); err != nil {
		return nil, err
	}
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(served), served, nil)
	for _, wanted := range a.Wanted {
		kinds := []string{wanted.Kind}
		if members, isCategory := restmapper.NewDiscoveryCategoryExpander(served).Expand(wanted.Kind); isCategory {
			kinds = nil
			for _, member := range members {
				kinds = append(kinds, member.String())
			}
		}
		for _, kind := range kinds {
			mapping, err := mappingOf(mapper, kind)
			switch {
			case meta.IsNoMatchError(err) && undiscovered(served, kind) == nil:
				continue
			case meta.IsNoMatchError(err):
				return nil, undiscovered(served, kind)
			case err != nil:
				return nil, err
			}
			i := slices.IndexFunc(listings, func(l *listing) bool { return l.Kind.Resource == mapping.Resource && l.Wanted[0].Name == wanted.Name })
			if i < 0 {
				several := len(kinds) > 1 || slices.ContainsFunc(a.Wanted, func(other Wanted) bool { return other.Kind != wanted.Kind })
				i, listings = len(listings), append(listings, &listing{Answer: Answer{Kind: mapping, OneOfSeveral: several}})
			}
			listings[i].Wanted = append(listings[i].Wanted, wanted)
		}
	}
	return listings, nil
}

// undiscovered returns an error if a kind may be in an API group that does not answer, as an aggregated API's may not.
func undiscovered(served discovery.DiscoveryInterface, kind string) error {
	_, _, err := served.ServerGroupsAndResources()
	failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
	var candidates []string
	for version := range failed {
		if _, group, named := strings.Cut(kind, "."); !named || strings.HasPrefix(version.Group, group) || strings.HasSuffix(group, "."+version.Group) {
			candidates = append(candidates, version.String())
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	return fmt.Errorf("whether it has %s is not known, since its API %s does not answer", kind, slices.Min(candidates))
}

// mappingOf reads a plural, a singular, a short name or a kind, with or without a version and a group.
func mappingOf(mapper meta.RESTMapper, typed string) (*meta.RESTMapping, error) {
	versioned, unversioned := schema.ParseResourceArg(strings.ToLower(typed))
	kind, err := mapper.KindFor(unversioned.WithVersion(""))
	if err != nil && versioned != nil {
		kind, err = mapper.KindFor(*versioned)
	}
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

func (a *asker) request(l *listing, options metav1.ListOptions) *rest.Request {
	resource := l.Kind.Resource
	request := a.server.Get().AbsPath("apis", resource.Group, resource.Version)
	if resource.Group == "" {
		request = a.server.Get().AbsPath("api", resource.Version)
	}
	options.LabelSelector, options.FieldSelector = a.LabelSelector, a.FieldSelector
	if name := l.Wanted[0].Name; name != "" {
		options.FieldSelector = strings.Trim(a.FieldSelector+","+fields.OneTermEqualSelector("metadata.name", name).String(), ",")
	}
	if a.Tables {
		request.SetHeader("Accept", acceptTable)
	}
	return request.NamespaceIfScoped(a.Namespace, a.Namespace != "" && l.Kind.Scope.Name() == meta.RESTScopeNameNamespace).Resource(resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// page sends one page of a list, and returns the token for the next.
func (a *asker) page(ctx context.Context, l *listing, token string) (next string, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, pagePatience, fmt.Errorf("a page of its list took over %s", pagePatience))
	defer cancel()
	stream, err := a.request(l, metav1.ListOptions{Limit: pageSize, Continue: token}).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	body, err := io.ReadAll(io.LimitReader(stream, maxPageBytes))
	switch {
	case err != nil:
		return "", cmp.Or(context.Cause(ctx), err)
	case len(body) == maxPageBytes:
		return "", fmt.Errorf("a page of its list is over the limit of %d MiB; narrow the query", maxPageBytes>>20)
	}
	return a.deliver(l, body)
}

// watch sends changes, and goes on from where the server ends a watch. It returns only with an error.
func (a *asker) watch(ctx context.Context, l *listing) error {
	for {
		stream, err := a.request(l, metav1.ListOptions{Watch: true, ResourceVersion: l.version}).Stream(ctx)
		if err != nil {
			return err
		}
		for events := json.NewDecoder(stream); err == nil; {
			err = a.nextChange(l, events)
		}
		_ = stream.Close()
		if !errors.Is(err, io.EOF) {
			return err
		}
		if !pace.Sleep(ctx, batchTime) {
			return ctx.Err()
		}
	}
}

func (a *asker) nextChange(l *listing, events *json.Decoder) error {
	var event metav1.WatchEvent
	if err := events.Decode(&event); errors.Is(err, io.EOF) {
		return err
	} else if err != nil {
		return errors.New("the watch broke off; it starts again when the cluster answers")
	}
	if event.Type == string(watch.Error) {
		failure := &apierrors.StatusError{}
		_ = json.Unmarshal(event.Object.Raw, &failure.ErrStatus)
		return failure
	}
	_, err := a.deliver(l, event.Object.Raw)
	return err
}

// deliver sends a table, a list or one object, and returns its token for the next page.
func (a *asker) deliver(l *listing, body []byte) (next string, _ error) {
	answer, table := l.Answer, &metav1.Table{}
	// Every one of the three has the kind and the metadata that a table has.
	if err := utiljson.Unmarshal(body, table); err != nil {
		return "", err
	}
	l.version = table.ResourceVersion
	if table.Kind == "Table" && table.APIVersion == metav1.SchemeGroupVersion.String() {
		// A watch sends the columns only once.
		if len(table.ColumnDefinitions) == 0 {
			table.ColumnDefinitions = l.columns
		}
		l.columns, answer.Table = table.ColumnDefinitions, table
		a.send(answer)
		return table.Continue, nil
	}
	decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(body, nil, nil)
	switch decoded := decoded.(type) {
	case *unstructured.UnstructuredList:
		answer.Objects = decoded.Items
	case *unstructured.Unstructured:
		answer.Objects = append(answer.Objects, *decoded)
	}
	if err == nil {
		a.send(answer)
	}
	return table.Continue, err
}
