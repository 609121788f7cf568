// Package apply makes a spoke's objects match a payload. It writes by server-side apply, keeps an inventory of what it has
// created, and never touches what is somebody else's.
package apply

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
	"nave.dev/nave/spoke/internal/tenant"
)

// Cluster is the spoke's clients and caches, which all Syncers share.
type Cluster struct {
	// Agent has the agent's own rights, and is used to read only. Client has them too, and reads from a cache.
	Agent  dynamic.Interface
	Client client.Client
	Mapper meta.RESTMapper
	Live   *live.Cache
	Health health.Checker

	Handover *Handover
}

// Traits are the ways in which kinds of resource differ in how their objects are applied and removed.
type Traits struct {
	// Generated says that nave generates the manifests, so a user cannot edit them, and that replicas come from the share.
	Generated bool
	// HandsOver says that a dropped object waits a moment before it is deleted, in case a bundle adopts it.
	HandsOver bool
}

// Syncer makes one pass over one resource's objects. It is not safe for concurrent use.
type Syncer struct {
	Cluster
	Traits
	Imports Imports
	Owner   v1alpha1.ResourceID
	Order   v1alpha1.Order
	// Writer has the rights of the resource's tenant. Every change to an object goes through it.
	Writer tenant.Client
	Memory *Memory
	// Store writes the ledger, and the order if that is new.
	Store func(ctx context.Context, packed []byte) error
	// Rules are a bundle's. Their zero value adopts nothing and repairs drift.
	Rules v1alpha1.BundleRules

	declared map[assignment.Ref]bool
	// scaled has the targets of the declared autoscalers, without their API group.
	scaled map[assignment.Ref]bool
	// unmapped has the declared objects whose scope is not known, without their namespace.
	unmapped    map[assignment.Ref]bool
	mappings    map[schema.GroupVersionKind]mapping
	ignoreRules []ignoreRule
	summary     Summary

	// orderUnstored says that the order is new, and that Store has not been called yet.
	orderUnstored bool
	// awaitsAdopter says that a removal is waiting for a bundle to adopt the object.
	awaitsAdopter bool
	toWake        []v1alpha1.ResourceID
}

// Summary is what a pass leaves for its caller to do.
type Summary struct {
	// Retry says that something failed, and that no watch will tell when it would succeed.
	Retry bool
	// RecheckIn is when to make another pass in any case, or zero.
	RecheckIn time.Duration
	// Drift describes the changes by others that this pass has found.
	Drift []string
	// Warnings has one message for each object whose new content the API server has accepted with a warning.
	Warnings []string
	// Objects has each object that the pass has judged.
	Objects []Standing

	broken error
}

// Standing is how a pass has left one object.
type Standing struct {
	assignment.Ref
	Version string
	// Missing says that the spoke has no such object, or only somebody else's.
	Missing bool
	Health  v1alpha1.Health
	Message string
}

// RecheckIn asks for another pass within a time, if that is not zero.
func (s *Syncer) RecheckIn(delay time.Duration) {
	if delay > 0 && (s.summary.RecheckIn == 0 || delay < s.summary.RecheckIn) {
		s.summary.RecheckIn = delay
	}
}

// RecheckAt asks for another pass at a time, if that is not zero.
func (s *Syncer) RecheckAt(at time.Time) {
	if !at.IsZero() {
		s.RecheckIn(max(at.Sub(s.Health.Clock.Now()), time.Millisecond))
	}
}

// OrderIsNew says that the order is not stored yet. The Syncer stores it before it changes anything, and in Close at the latest.
func (s *Syncer) OrderIsNew() {
	s.orderUnstored = true
	s.Memory.stored, s.Memory.dirty = nil, true
}

// storeOrder comes before every change that needs no Flush. It also fails if the pass is broken.
func (s *Syncer) storeOrder(ctx context.Context) error {
	if s.orderUnstored {
		return s.Flush(ctx)
	}
	return s.summary.broken
}

// Flush stores the ledger. It comes before every apply.
func (s *Syncer) Flush(ctx context.Context) error {
	if s.summary.broken != nil {
		return s.summary.broken
	}
	err := s.Memory.store(func(packed []byte) error { return s.Store(ctx, packed) })
	s.summary.broken, s.orderUnstored = err, s.orderUnstored && err != nil
	return err
}

// Close ends the pass. An error means that the API server was unreachable, and that the pass's verdicts must not be reported.
func (s *Syncer) Close(ctx context.Context) (Summary, error) {
	err := s.summary.broken
	// After a removal, the copy is about to be deleted.
	if s.Order.State != v1alpha1.StateRemove || !s.Memory.onlyEmptied() {
		err = s.Flush(ctx)
	}
	for _, other := range s.toWake {
		s.Handover.Wake(other)
	}
	return s.summary, errors.Join(err, ctx.Err())
}
