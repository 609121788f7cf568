package gather

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/quota"
)

// maxFootprints is far more than the different payloads that namespaces with a FleetQuota are likely to have.
const maxFootprints = 50_000

// Footprints counts payloads for FleetQuotas, each only once. It is safe for concurrent use.
type Footprints struct {
	known *lru.Cache
	// decoding keeps several callers from each holding a large payload, decoded.
	decoding sync.Mutex
}

// NewFootprints knows no payload yet.
func NewFootprints() *Footprints {
	return &Footprints{known: lru.New(maxFootprints)}
}

// Supply gives a situation the footprints that it has found missing. hub has the mailboxes' parts.
func (f *Footprints) Supply(ctx context.Context, hub client.Reader, situation *decide.Situation, missing []decide.Payload) error {
	if situation.Quota.Footprints == nil {
		situation.Quota.Footprints = map[string]quota.Footprint{}
	}
	for _, payload := range missing {
		key := quota.Key(payload.Order)
		if _, has := situation.Quota.Footprints[key]; has {
			continue
		}
		footprint, err := f.count(ctx, hub, key, payload)
		if err != nil {
			return fmt.Errorf("count %s on %s for the FleetQuota: %w", payload.Resource, payload.Cluster, err)
		}
		situation.Quota.Footprints[key] = footprint
	}
	return nil
}

// Charge returns what one resource's Assignments ask for.
func (f *Footprints) Charge(ctx context.Context, hub client.Reader, situation *decide.Situation, assignments map[string]*decide.Assignment) (quota.Amounts, error) {
	charge, missing := situation.Charge(assignments)
	if len(missing) == 0 {
		return charge, nil
	}
	err := f.Supply(ctx, hub, situation, missing)
	charge, _ = situation.Charge(assignments)
	return charge, err
}

func (f *Footprints) count(ctx context.Context, hub client.Reader, key string, payload decide.Payload) (quota.Footprint, error) {
	if known, has := f.known.Get(key); has {
		return known.(quota.Footprint), nil
	}
	encoded := assignment.Encoded{Payload: *payload.Order.Payload, Parts: payload.Parts}
	whole := len(encoded.Parts) == len(encoded.Payload.Parts)
	if !whole {
		store := assignment.PartStore{PartOwner: assignment.SharesOf(payload.Resource), Namespace: names.Mailbox(payload.Cluster)}
		fetched, err := store.Fetch(ctx, hub, encoded.Payload)
		if err != nil && !errors.Is(err, assignment.ErrUnreadable) {
			return quota.Footprint{}, err
		}
		encoded.Parts, whole = fetched.Parts, err == nil
	}
	if encoded.Payload.Inline == "" {
		f.decoding.Lock()
		defer f.decoding.Unlock()
	}
	// If parts are lost, what is inline counts until the hub has stored them again. An error would stop the whole namespace.
	content, err := encoded.Open()
	footprint := quota.FootprintOf(payload.Resource.Kind, payload.Order, content)
	if whole && err == nil {
		f.known.Add(key, footprint)
	}
	return footprint, nil
}
