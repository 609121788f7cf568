package gather

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
)

// ReasonSourceFailed means that a bundle's source cannot be fetched.
const ReasonSourceFailed = "SourceFailed"

const defaultInterval = 5 * time.Minute

// errUnfetched ends a draft whose source is being fetched.
var errUnfetched = errors.New("the source has not been fetched yet")

// FetchOrder is what a bundle wants fetched.
type FetchOrder struct {
	Place    source.Place
	Item     source.Item
	Interval time.Duration
	// Refresh is the latest request to refresh, and Refreshed the last one that the bundle's status has answered.
	Refresh, Refreshed string
}

// Fetched is what the last check of a source has found: either Content or a Failure.
type Fetched struct {
	Content *source.Content
	Failure string
	// Refreshed is the last request to refresh that came before that check.
	Refreshed string
}

// FetchNow is a Loader's Fetch for a command, which can wait.
func FetchNow(ctx context.Context, order FetchOrder) (Fetched, bool) {
	result := source.Fetch(ctx, order.Place, source.Wanted{Item: order.Item})[0]
	return Fetched{Content: result.Content, Failure: result.Failure, Refreshed: order.Refresh}, true
}

// fetch returns what a bundle's source holds, as a revision stores it. If the source fails, that is what the latest revision has of it.
func (d *drafter) fetch(ctx context.Context, bundle kinds.Resource) ([]*unstructured.Unstructured, error) {
	spec, status := kinds.BundleSpec(bundle).Source, d.draft.Source
	order := FetchOrder{
		Interval: ptr.Deref(spec.Interval, metav1.Duration{Duration: defaultInterval}).Duration,
		Refresh:  status.Refreshed, Refreshed: storedSource(bundle).Refreshed,
	}
	order.Place, order.Item = source.Locate(spec)
	address := names.Hash(16, text.JSON(order.Place), text.JSON(order.Item))
	order.Place.Allowed = d.Allowed
	if d.id.Namespace == "" {
		order.Place.Allowed = source.Allowed{All: true}
	}
	failure, err := d.prepare(ctx, bundle, &order)
	if err != nil {
		return nil, err
	}
	fetched, done := Fetched{Failure: failure, Refreshed: order.Refresh}, true
	if failure == "" {
		fetched, done = d.Fetch(ctx, order)
	}
	if !done {
		return nil, d.awaitFetch(bundle)
	}
	status.ObservedGeneration, status.Refreshed = bundle.Object().GetGeneration(), fetched.Refreshed
	if fetched.Content == nil {
		since := ptr.Deref(status.Failure, v1alpha1.SourceFailure{Since: metav1.NewTime(d.Now).Rfc3339Copy()}).Since
		status.Failure = &v1alpha1.SourceFailure{Message: fetched.Failure, Since: since}
		return d.fetchedBefore(ctx, address)
	}
	content := fetched.Content
	status.Version, status.Digest, status.Failure = content.Version, content.Digest(), nil
	d.origin = &assignment.Origin{Address: address, Version: status.Version, Digest: status.Digest}
	if content.Archive != nil {
		return []*unstructured.Unstructured{kinds.ChartSource(content.Archive)}, d.beforeHolding(len(content.Archive))
	}
	return kinds.ManifestSources(content.Objects, content.Secrets), d.beforeHolding(len(content.Objects) + len(content.Secrets))
}

// storedSource returns a copy of a bundle's status.source, or the zero value.
func storedSource(bundle kinds.Resource) v1alpha1.SourceStatus {
	return ptr.Deref(kinds.BundleStatus(bundle).Source.DeepCopy(), v1alpha1.SourceStatus{})
}

// prepare adds the login to an order, and says what keeps the order from being carried out, if anything.
func (d *drafter) prepare(ctx context.Context, bundle kinds.Resource, order *FetchOrder) (failure string, err error) {
	if refusal := order.Place.Check(order.Item); refusal != nil {
		return refusal.Error(), nil //nolint:nilerr // A refusal is the source's failure, and no reason to try again.
	}
	login, needed := kinds.LoginOf(bundle)
	if !needed {
		return "", nil
	}
	if d.Watch != nil {
		err = d.Watch(login)
	}
	var secret *corev1.Secret
	if err == nil {
		err = d.read(ctx, login, func(object *unstructured.Unstructured) error {
			secret = &corev1.Secret{}
			return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, secret)
		})
	}
	if err != nil || secret == nil {
		return fmt.Sprintf("the Secret %s/%s, which source.secretName names, does not exist", login.Namespace, login.Name), err
	}
	var unusable error
	if order.Place.Login, unusable = source.ReadLogin(secret.Data, order.Place.URL); unusable != nil {
		failure = fmt.Sprintf("the Secret %s/%s %v", login.Namespace, login.Name, unusable)
	}
	return failure, nil
}

// awaitFetch leaves the status as it is if that has seen the spec already, as after a restart of the hub.
func (d *drafter) awaitFetch(bundle kinds.Resource) error {
	stored := storedSource(bundle)
	d.draft.Source.Refreshed = stored.Refreshed
	d.draft.Fetching = stored.ObservedGeneration != bundle.Object().GetGeneration() || !maps.Equal(d.draft.Sources, bundle.Status().ObservedSources)
	if !d.draft.Fetching {
		// A draft that was refused is not stored, so only the status remembers why.
		if stalled := meta.FindStatusCondition(bundle.Status().Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
			return &kinds.Problem{Reason: stalled.Reason, Message: stalled.Message}
		}
	}
	return errUnfetched
}

// fetchedBefore lets a bundle's values and overrides be changed while its source is out of reach.
func (d *drafter) fetchedBefore(ctx context.Context, address string) ([]*unstructured.Unstructured, error) {
	failure := d.draft.Source.Failure
	problem := &kinds.Problem{Reason: ReasonSourceFailed, Message: fmt.Sprintf(
		"%s (the source has failed since %s; nothing is removed, and the hub keeps trying)", failure.Message, failure.Since.UTC().Format(time.RFC3339))}
	latest := d.history.Latest()
	if latest == nil || latest.Origin == nil || latest.Origin.Address != address {
		return nil, problem
	}
	content, err := d.contentOf(ctx, d.id, latest)
	if err != nil && !kinds.IsProblem(err) {
		return nil, err
	}
	if err != nil || len(kinds.FetchedIn(*content)) == 0 {
		return nil, problem
	}
	d.origin, d.draft.Problem = latest.Origin, problem
	return kinds.FetchedIn(*content), nil
}

func (l *Loader) beforeHolding(bytes int) error {
	if bytes > manifest.SmallBytes {
		return l.enterLarge()
	}
	return nil
}
