// Package apply makes a spoke's objects match a payload: by server-side apply of nave's own fields, with an inventory,
// and never touching what is somebody else's.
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
)

// Cluster is the spoke, as all sessions share it.
type Cluster struct {
	// Agent has the agent's own rights, and is used to read only. Client has them too, and reads from a cache.
	Agent  dynamic.Interface
	Client client.Client
	Mapper meta.RESTMapper
	Live   *live.Cache
	Health health.Checker

	Exchange *Exchange
}

// Session is one pass over one resource's objects. It is not safe for concurrent use.
type Session struct {
	Cluster
	Owner v1alpha1.ResourceID
	Order v1alpha1.Order
	// Writer has the rights of the resource's tenant. Every change to an object goes through it.
	Writer dynamic.Interface
	Memory *Memory
	// Store writes the ledger.
	Store func(ctx context.Context, packed []byte) error
	// Rules are a bundle's. Their zero value adopts nothing and repairs drift.
	Rules v1alpha1.BundleRules

	declared map[assignment.Ref]bool
	// scaled holds, without a group, the targets of the declared autoscalers.
	scaled map[assignment.Ref]bool
	// unmapped holds, without a namespace, the declared objects whose scope is not known.
	unmapped    map[assignment.Ref]bool
	mappings    map[schema.GroupVersionKind]mapping
	ignoreRules []ignoreRule
	summary     Summary

	// passing says that a removal waits for a claim or a claimant.
	passing bool
	toWake  []v1alpha1.ResourceID
}

// Summary is what a pass leaves for its caller to do.
type Summary struct {
	// Retry says that something failed which no watch will tell the end of.
	Retry bool
	// RecheckIn is when to make another pass in any case, or zero.
	RecheckIn time.Duration
	// Drift describes the changes by others that this pass has found.
	Drift []string
	// Warnings has one message for each object whose new content the API server has taken with a warning.
	Warnings []string

	broken error
}

// RecheckIn asks for another pass within a time, if that is not zero.
func (s *Session) RecheckIn(delay time.Duration) {
	if delay > 0 && (s.summary.RecheckIn == 0 || delay < s.summary.RecheckIn) {
		s.summary.RecheckIn = delay
	}
}

// RecheckAt asks for another pass at a time, if that is not zero.
func (s *Session) RecheckAt(at time.Time) {
	if !at.IsZero() {
		s.RecheckIn(max(at.Sub(s.Health.Clock.Now()), time.Millisecond))
	}
}

// Flush stores the ledger. It comes before every apply.
func (s *Session) Flush(ctx context.Context) error {
	if s.summary.broken != nil {
		return s.summary.broken
	}
	err := s.Memory.store(func(packed []byte) error { return s.Store(ctx, packed) })
	if err != nil {
		s.summary.broken = err
	}
	return err
}

// Close ends the pass. With an error the API server was out of reach, and the pass's verdicts mean nothing.
func (s *Session) Close(ctx context.Context) (Summary, error) {
	err := errors.Join(s.Flush(ctx), ctx.Err())
	for _, other := range s.toWake {
		s.Exchange.Wake(other)
	}
	return s.summary, err
}
