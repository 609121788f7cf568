package gateway

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/enrol"
)

const (
	// Each call costs the API server one TokenReview. These bound the reviews for one caller.
	reviewsASecond = 50
	reviewBurst    = 500
	pacedCallers   = 10_000

	// keysInterval is the least time between two readings of the API server's keys.
	keysInterval = 10 * time.Second
	keysPatience = 5 * time.Second
)

// rates gives each caller its own rate limit. Anybody can forge a token that names another caller, and so use up that
// caller's limit. So a token counts as its caller's only if the API server has signed it. All other tokens share one limit.
type rates struct {
	server    rest.Interface
	keys      atomic.Pointer[jose.JSONWebKeySet]
	readKeys  rate.Sometimes
	strangers *rate.Limiter

	mu       sync.Mutex
	byCaller *lru.Cache
}

func newRates(server rest.Interface) *rates {
	r := &rates{
		server: server, readKeys: rate.Sometimes{Interval: keysInterval},
		strangers: rate.NewLimiter(reviewsASecond, reviewBurst), byCaller: lru.New(pacedCallers),
	}
	r.keys.Store(&jose.JSONWebKeySet{})
	return r
}

// allow reports whether a caller's token may be reviewed now.
func (r *rates) allow(ctx context.Context, caller string, token enrol.Token) bool {
	if !token.SignedBy(*r.keys.Load()) {
		// The API server may have a new key.
		r.readKeys.Do(func() { r.refreshKeys(ctx) })
		if !token.SignedBy(*r.keys.Load()) {
			return r.strangers.Allow()
		}
	}
	return r.spend(caller)
}

// spend reports whether a caller whose token is known to be genuine is within its rate.
func (r *rates) spend(caller string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	known, _ := r.byCaller.Get(caller)
	limiter, _ := known.(*rate.Limiter)
	if limiter == nil {
		limiter = rate.NewLimiter(reviewsASecond, reviewBurst)
		r.byCaller.Add(caller, limiter)
	}
	return limiter.Allow()
}

func (r *rates) refreshKeys(ctx context.Context) {
	// The keys serve all callers, so this caller hanging up must not cancel the read.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keysPatience)
	defer cancel()
	var keys jose.JSONWebKeySet
	published, err := r.server.Get().AbsPath("/openid/v1/jwks").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(published, &keys)
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot read the keys of the hub's tokens, so the gateway's callers share one rate")
		return
	}
	r.keys.Store(&keys)
}
