// Package fetch says when the hub checks its bundles' sources, and keeps what it has found. It works beside dispatch, so that
// a slow server occupies none of its workers.
package fetch

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/source"
)

const (
	// visits bounds the places that are fetched from at once, each by a process. One tenant's slow servers leave room for the others'.
	visits, visitsOfTenant = 8, 3
	// spacing is the least time between two checks of a place, however often somebody refreshes.
	spacing = 500 * time.Millisecond
	// firstRetry doubles with each failure, up to the interval.
	firstRetry = 2 * time.Second
)

// Fetcher checks each place once for all the bundles that share it and its login.
type Fetcher struct {
	// ctx ends with the hub's term as leader.
	ctx     context.Context
	changed func(v1alpha1.ResourceID)
	running sync.WaitGroup
	visits  *semaphore.Weighted

	mu      sync.Mutex
	places  map[string]*place
	readers map[v1alpha1.ResourceID]*reader
	tenants map[string]*semaphore.Weighted
}

type place struct {
	source.Place
	key     string
	items   map[source.Item]*item
	readers map[v1alpha1.ResourceID]*reader
	// due asks for a check now, and rescheduled for another look at the intervals.
	due, rescheduled pace.Signal
	close            context.CancelFunc
}

// item keeps its content through a failure, so that a server that comes back is only asked whether anything has changed.
type item struct {
	stamp   source.Stamp
	content *source.Content
	failure string
}

// reader is one bundle's interest in an item.
type reader struct {
	gather.FetchOrder
	place *place
}

// New returns a Fetcher that calls changed for a bundle whenever Get would return something else for it.
func New(ctx context.Context, changed func(v1alpha1.ResourceID)) *Fetcher {
	return &Fetcher{
		ctx: ctx, changed: changed, visits: semaphore.NewWeighted(visits),
		places: map[string]*place{}, readers: map[v1alpha1.ResourceID]*reader{}, tenants: map[string]*semaphore.Weighted{},
	}
}

// Start implements manager.Runnable. It returns once all checks have ended.
func (f *Fetcher) Start(ctx context.Context) error {
	<-ctx.Done()
	f.mu.Lock()
	f.ctx = ctx
	for _, p := range f.places {
		p.close()
	}
	f.mu.Unlock()
	f.running.Wait()
	return nil
}

// Get returns what the last check has found for a bundle, and keeps its source checked from now on. It does not wait: done is false
// before the first check.
func (f *Fetcher) Get(id v1alpha1.ResourceID, order gather.FetchOrder) (_ gather.Fetched, done bool) {
	key := order.Place.Key()
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.readers[id]
	if r != nil && r.place.key == key && r.Item == order.Item {
		order.Refreshed = r.Refreshed
	} else {
		f.drop(id)
		r = &reader{place: f.open(key, order.Place)}
		f.readers[id], r.place.readers[id] = r, r
	}
	found := r.place.items[order.Item]
	if found == nil || (order.Refresh != order.Refreshed && order.Refresh != r.Refresh) {
		r.place.due.Send()
	} else if order.Interval != r.Interval {
		r.place.rescheduled.Send()
	}
	r.FetchOrder = order
	switch {
	case found == nil:
		return gather.Fetched{}, false
	case found.failure != "":
		return gather.Fetched{Failure: found.failure, Refreshed: r.Refreshed}, true
	}
	return gather.Fetched{Content: found.content, Refreshed: r.Refreshed}, true
}

// Bundles names those that have a source.
func (f *Fetcher) Bundles() []v1alpha1.ResourceID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.readers))
}

// Drop ends a bundle's interest.
func (f *Fetcher) Drop(id v1alpha1.ResourceID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(id)
}

func (f *Fetcher) drop(id v1alpha1.ResourceID) {
	r := f.readers[id]
	if r == nil {
		return
	}
	delete(f.readers, id)
	delete(r.place.readers, id)
	if len(r.place.readers) == 0 {
		r.place.close()
		delete(f.places, r.place.key)
	} else if !r.place.wants(r.Item) {
		delete(r.place.items, r.Item)
	}
}

func (p *place) wants(wanted source.Item) bool {
	for _, r := range p.readers {
		if r.Item == wanted {
			return true
		}
	}
	return false
}

func (f *Fetcher) open(key string, where source.Place) *place {
	if f.places[key] != nil {
		return f.places[key]
	}
	ctx, cancel := context.WithCancel(f.ctx)
	p := &place{
		Place: where, key: key, items: map[source.Item]*item{}, readers: map[v1alpha1.ResourceID]*reader{},
		due: pace.NewSignal(), rescheduled: pace.NewSignal(), close: cancel,
	}
	f.places[key] = p
	if ctx.Err() == nil {
		f.running.Go(func() { f.keep(ctx, p) })
	}
	return p
}

// keep checks a place until nobody reads it any more.
func (f *Fetcher) keep(ctx context.Context, p *place) {
	var retry time.Duration
	for ctx.Err() == nil {
		ofTenant := f.charge(p)
		if ofTenant == nil {
			pace.Sleep(ctx, wait.Jitter(spacing/5, 1))
			continue
		}
		failed := false
		if f.visits.Acquire(ctx, 1) == nil {
			failed = f.check(ctx, p)
			f.visits.Release(1)
		}
		ofTenant.Release(1)
		if retry = min(max(2*retry, firstRetry), time.Hour); !failed {
			retry = 0
		}
		f.rest(ctx, p, retry)
	}
}

// charge counts a visit against any of the place's tenants that has room for one, so that no tenant waits for another's slow servers.
func (f *Fetcher) charge(p *place) *semaphore.Weighted {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id := range p.readers {
		if f.tenants[id.Namespace] == nil {
			f.tenants[id.Namespace] = semaphore.NewWeighted(visitsOfTenant)
		}
		if f.tenants[id.Namespace].TryAcquire(1) {
			return f.tenants[id.Namespace]
		}
	}
	return nil
}

// rest returns when the next check is due: after the shortest interval of the place's readers, or after retry if that is set and shorter.
func (f *Fetcher) rest(ctx context.Context, p *place, retry time.Duration) {
	for checked := time.Now(); pace.Sleep(ctx, spacing); {
		interval := cmp.Or(retry, math.MaxInt64/2)
		f.mu.Lock()
		for _, r := range p.readers {
			interval = min(interval, r.Interval)
		}
		f.mu.Unlock()
		select {
		case <-p.rescheduled:
			continue
		case <-p.due:
		case <-time.After(wait.Jitter(interval, 0.1) - time.Since(checked)):
		case <-ctx.Done():
		}
		return
	}
}

// check visits a place for all its items, and reports whether one has failed.
func (f *Fetcher) check(ctx context.Context, p *place) (failed bool) {
	wanted, answers := f.wantedAt(p)
	results := source.Fetch(ctx, p.Place, wanted...)
	if ctx.Err() != nil {
		return false
	}
	f.mu.Lock()
	news := map[source.Item]bool{}
	for i, result := range results {
		failed = failed || result.Failure != ""
		news[wanted[i].Item] = p.take(wanted[i].Item, result)
	}
	var changed []v1alpha1.ResourceID
	for id, r := range p.readers {
		refresh, asked := answers[r]
		if news[r.Item] || (asked && refresh != r.Refreshed) {
			changed = append(changed, id)
		}
		if asked {
			r.Refreshed = refresh
		}
	}
	f.mu.Unlock()
	for _, id := range changed {
		f.changed(id)
	}
	return failed
}

// wantedAt also returns the requests to refresh that a check which starts now answers.
func (f *Fetcher) wantedAt(p *place) (wanted []source.Wanted, answers map[*reader]string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-p.due:
	default:
	}
	answers = map[*reader]string{}
	listed := map[source.Item]bool{}
	for _, r := range p.readers {
		if answers[r] = r.Refresh; !listed[r.Item] {
			listed[r.Item] = true
			wanted = append(wanted, source.Wanted{Item: r.Item, Known: ptr.Deref(p.items[r.Item], item{}).stamp})
		}
	}
	return wanted, answers
}

// take stores a result, and reports whether it is news.
func (p *place) take(of source.Item, result source.Result) bool {
	before := ptr.Deref(p.items[of], item{})
	after := item{stamp: before.stamp, content: cmp.Or(result.Content, before.content), failure: result.Failure}
	if result.Failure == "" {
		after.stamp = result.Stamp
	}
	// An item that was dropped during the check, and is wanted again, has lost the content that the check took for known.
	if !p.wants(of) || (after.content == nil && after.failure == "") {
		return false
	}
	p.items[of] = &after
	return after.content != before.content || after.failure != before.failure
}
