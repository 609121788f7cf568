package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/pace"
)

const (
	tenant = "bench"
	// singles is how many workloads are timed one by one.
	singles = 31
	// aftermath is how long writes still count after a burst, which is longer than any that nave puts off.
	aftermath = 10 * time.Second
)

// bareFleet runs nave as it ships, with leader election, on three API servers that run no workload controller.
var bareFleet = testbed.Options{Spokes: 3, IdleSpokes: true, HubArgs: []string{"--leader-elect"}, SpokeArgs: []string{"--leader-elect"}}

var lifeCycle = []change{creation, update, deletion}

// outcome is what a burst has cost.
type outcome struct {
	took time.Duration
	// cost has the CPU time of the burst, and the memory after it.
	cost cost
	// spoke has the writes of the first spoke.
	hub, spoke writes
}

func (s *stage) measureBurst(ctx context.Context, c change, k kind, count int) (o outcome, err error) {
	before, err := s.costOf(s.Clusters()...)
	if err != nil {
		return o, err
	}
	onHub, onSpoke := s.countWrites(), s.countWritesOn(s.Spokes()[0])
	progress("%s: %s %d", k.name, c.name, count)
	if o.took, err = s.burst(ctx, c, k, tenant, "burst", count); err != nil {
		return o, err
	}
	pace.Sleep(ctx, aftermath)
	var costErr, spokeErr error
	o.cost, costErr = s.costOf(s.Clusters()...)
	o.cost.cpuSeconds, o.cost.serverSeconds = o.cost.cpuSeconds-before.cpuSeconds, o.cost.serverSeconds-before.serverSeconds
	o.hub, err = onHub()
	o.spoke, spokeErr = onSpoke()
	return o, errors.Join(costErr, err, spokeErr)
}

// comparison has the measurements of one kind and of the floor, by the name of the change.
type comparison struct {
	count               int
	bursts              map[string]outcome
	floor               map[string]time.Duration
	single, singleFloor map[string]time.Duration
}

// compare measures the workload that Karmada was measured with.
func compare(ctx context.Context, set settings, k kind) error {
	return onStage(ctx, set, bareFleet, func(ctx context.Context, s *stage) error {
		if err := s.drive(ctx); err != nil {
			return err
		}
		m := comparison{
			count: set.workloads, bursts: map[string]outcome{},
			floor: map[string]time.Duration{}, single: map[string]time.Duration{}, singleFloor: map[string]time.Duration{},
		}
		for _, c := range []change{creation, update} {
			direct, directErr := oneByOne(singles, s.single(ctx, c, plain, "floor", "single"))
			times, err := oneByOne(singles, s.single(ctx, c, k, tenant, "single"))
			if err := errors.Join(directErr, err); err != nil {
				return err
			}
			m.singleFloor[c.name], m.single[c.name] = quantile(direct, 0.5), quantile(times, 0.5)
		}
		// A floor is short, and so varies more than the rest. Each is the median of three, one before each of nave's bursts.
		floors := map[string][]time.Duration{}
		for _, c := range lifeCycle {
			for _, direct := range lifeCycle {
				took, err := s.burst(ctx, direct, plain, "floor", "burst", m.count)
				if err != nil {
					return err
				}
				floors[direct.name] = append(floors[direct.name], took)
				m.floor[direct.name] = quantile(floors[direct.name], 0.5)
			}
			var err error
			if m.bursts[c.name], err = s.measureBurst(ctx, c, k, m.count); err != nil {
				return err
			}
		}
		m.print(k)
		return nil
	})
}

func (m comparison) print(k kind) {
	heading("%d %ss on 3 clusters", m.count, k.name)
	ratio := func(what, target string, took, floor time.Duration) {
		row(what, target, "%s, %.1f × its floor of %s", rounded(took), float64(took)/float64(floor), rounded(floor))
	}
	ratio("Create all, until Ready", "4 ×", m.bursts[creation.name].took, m.floor[creation.name])
	ratio("Update all, until Ready", "", m.bursts[update.name].took, m.floor[update.name])
	ratio("Delete all, until gone", "12 ×", m.bursts[deletion.name].took, m.floor[deletion.name])
	ratio("One create, median", "4 ×", m.single[creation.name], m.singleFloor[creation.name])
	ratio("One update, median", "4 ×", m.single[update.name], m.singleFloor[update.name])
	perWorkload := func(what, target string, of func(outcome) int) {
		each := func(c change) float64 { return float64(of(m.bursts[c.name])) / float64(m.count) }
		row(what, target, "%.1f, %.1f, %.1f", each(creation), each(update), each(deletion))
	}
	perWorkload("Hub writes for a create, an update, a delete; the user's own and events aside", "9, 8, 10", func(o outcome) int { return o.hub.all - o.hub.events })
	perWorkload("Events for the same", "", func(o outcome) int { return o.hub.events })
	perWorkload("Writes on each spoke for the same", "2, 2, 3", func(o outcome) int { return o.spoke.all })
	created := m.bursts[creation.name].cost
	row("Own CPU for the creates", "1.5 × the floor's time", "%.1f s, %.1f ×; the API servers' %.1f s",
		created.cpuSeconds, created.cpuSeconds/m.floor[creation.name].Seconds(), created.serverSeconds)
	row("Memory of all processes after the creates", "271 MiB for Apps, 288 for Bundles", "%d MiB; an agent %d", created.resident, created.largestAgent)
	row("The same if the binary's pages, which they share, count once", "", "%d MiB, of which the binary %d", created.private+created.binary, created.binary)
	fmt.Println()
	for _, c := range lifeCycle {
		o := m.bursts[c.name]
		fmt.Printf("- To %s, with %d conflicts. The hub: %s. A spoke: %s.\n", c.name, o.hub.conflicts+o.spoke.conflicts, o.hub, o.spoke)
	}
}

// withControllers counts the same burst's writes where real controllers make its pods.
func withControllers(ctx context.Context, set settings) error {
	return onStage(ctx, set, testbed.Options{Spokes: 3}, func(ctx context.Context, s *stage) error {
		// The simulated nodes have places for about this many pods.
		count := min(set.workloads, 200)
		o, err := s.measureBurst(ctx, creation, app, count)
		if err != nil {
			return err
		}
		heading("%d Apps on the local demo", count)
		row("Until all are Ready", "", "%s", rounded(o.took))
		row("Hub writes for each", "11", "%.1f: %s", float64(o.hub.all)/float64(count), o.hub)
		return nil
	})
}
