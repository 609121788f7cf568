package havoc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"nave.dev/nave/e2e/soak/internal/dice"
	"nave.dev/nave/e2e/soak/internal/proxy"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

const (
	// trapPatience is how long a fault waits for a write to strike.
	trapPatience = 5 * time.Second
	longestLag   = 5 * time.Second
)

// Kind is one way for things to go wrong.
type Kind struct {
	Name string
	// Kills says that it ends one of nave's processes.
	Kills  bool
	weight int
	// strike returns when the fault is over, and reports whether it met anything.
	strike func(context.Context, *Fault) bool
}

// Fault is one blow. All that is random in it is drawn before it strikes, so that a seed gives the same ones in the same order.
type Fault struct {
	Kind *Kind

	fleet   *Fleet
	process *Process
	link    *proxy.Link
	// chance is between 0 and 1, and sets the fault's length.
	chance  float64
	failure error
}

// Kinds lists every Kind. Restarts and cuts are rare, since watches back off for up to a minute after them, and faults
// find nothing in a fleet that stands still.
var Kinds = []*Kind{
	{Name: "failed write", weight: 60, strike: failWrite},
	{Name: "dropped reply", weight: 48, strike: dropReply},
	{Name: "dropped reply, with a late watch", weight: 48, strike: dropReplyAndLag},
	{Name: "late watches", weight: 30, strike: lag},
	{Name: "slow link", weight: 24, strike: slow},
	{Name: "stalled link", weight: 12, strike: stall},
	{Name: "cut link", weight: 9, strike: cut},
	{Name: "API server restart", weight: 1, strike: restartAPIServer},
	{Name: "kill", Kills: true, weight: 15, strike: kill},
	{Name: "kill between a write and its reply", Kills: true, weight: 24, strike: killAfterWrite},
	{Name: "kill, and a long absence", Kills: true, weight: 6, strike: killForLong},
}

// Faults returns a source of faults, of all kinds or of those that spare nave's processes.
func (f *Fleet) Faults(random *rand.Rand, kills bool) (next func() *Fault) {
	deck := dice.NewDeck[*Kind](random)
	for _, kind := range Kinds {
		if kills || !kind.Kills {
			deck.Add(kind, kind.weight)
		}
	}
	return func() *Fault {
		fault := &Fault{Kind: deck.Draw(), fleet: f, process: f.Processes[0], chance: random.Float64()}
		// The hub takes a third of the blows, however many agents there are.
		if agent := dice.Pick(random, f.Processes[1:]...); random.IntN(3) > 0 {
			fault.process = agent
		}
		fault.link = dice.Pick(random, fault.process.links...)
		return fault
	}
}

func (f *Fault) String() string {
	return fmt.Sprintf("%s (%.2f) on %s", f.Kind.Name, f.chance, f.link.Name)
}

// Strike returns when the fault is over, and reports whether it met anything: a write may not come, and a process may
// be dead already. An error means that the fleet itself has broken.
func (f *Fault) Strike(ctx context.Context) (struck bool, err error) {
	return f.Kind.strike(ctx, f), f.failure
}

func (f *Fault) between(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(f.chance*float64(longest-shortest))
}

func (f *Fault) set(ctx context.Context, trap proxy.Trap) bool {
	ctx, cancel := context.WithTimeout(ctx, trapPatience)
	defer cancel()
	return f.link.Set(trap)(ctx.Done())
}

func last(ctx context.Context, span time.Duration, begin func(time.Duration)) bool {
	begin(span)
	pace.Sleep(ctx, span)
	return true
}

func failWrite(ctx context.Context, f *Fault) bool {
	statuses := []int{http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests}
	return f.set(ctx, proxy.Trap{Refuse: statuses[int(f.chance*float64(len(statuses)))]})
}

func dropReply(ctx context.Context, f *Fault) bool {
	return f.set(ctx, proxy.Trap{})
}

// dropReplyAndLag leaves the writer with no way to know of its own write.
func dropReplyAndLag(ctx context.Context, f *Fault) bool {
	var end func()
	if !f.set(ctx, proxy.Trap{Before: func(write proxy.Write) {
		end = f.link.Lag(func(resource string) bool { return resource == write.Resource })
	}}) {
		return false
	}
	defer end()
	pace.Sleep(ctx, f.between(500*time.Millisecond, longestLag))
	return true
}

// lag holds about half of the watches.
func lag(ctx context.Context, f *Fault) bool {
	defer f.link.Lag(func(resource string) bool { return names.Hash(1, fmt.Append(nil, f.chance, resource)) < "8" })()
	pace.Sleep(ctx, f.between(500*time.Millisecond, longestLag))
	return true
}

func slow(ctx context.Context, f *Fault) bool {
	return last(ctx, 3*time.Second, func(span time.Duration) { f.link.Slow(span, f.between(20*time.Millisecond, 300*time.Millisecond)) })
}

func stall(ctx context.Context, f *Fault) bool {
	return last(ctx, f.between(time.Second, 2*UnknownAfter), f.link.Stall)
}

func cut(ctx context.Context, f *Fault) bool {
	return last(ctx, f.between(0, UnknownAfter+time.Second), f.link.Cut)
}

func restartAPIServer(ctx context.Context, f *Fault) bool {
	if !f.fleet.restarting.TryLock() {
		return false
	}
	defer f.fleet.restarting.Unlock()
	// A server that was stopped has to come back, even if the faults are called off meanwhile.
	ctx = context.WithoutCancel(ctx)
	f.failure = f.fleet.StopAPIServer(ctx, f.process.Cluster)
	if f.failure == nil {
		f.failure = f.fleet.StartAPIServer(ctx, f.process.Cluster)
	}
	return true
}

func kill(ctx context.Context, f *Fault) bool {
	return f.process.Kill(ctx, 0)
}

func killAfterWrite(ctx context.Context, f *Fault) (killed bool) {
	return f.set(ctx, proxy.Trap{After: func(proxy.Write) { killed = f.process.Kill(ctx, 0) }}) && killed
}

// killForLong outlasts the hub's patience, and an App's wait before a failover.
func killForLong(ctx context.Context, f *Fault) bool {
	span := f.between(UnknownAfter+2*time.Second, UnknownAfter+5*time.Second)
	return f.process.Kill(ctx, span) && pace.Sleep(ctx, span)
}
