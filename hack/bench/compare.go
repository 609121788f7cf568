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

// outcome is what a burst has cost.
type outcome struct {
	took   time.Duration
	cost   cost
	writes writes
}

func (s *stage) measureBurst(ctx context.Context, k kind, count int) (o outcome, err error) {
	before, err := s.costOf(s.Clusters()...)
	if err != nil {
		return o, err
	}
	written := s.countWrites()
	if o.took, err = s.burst(ctx, k, tenant, "burst", count); err != nil {
		return o, err
	}
	pace.Sleep(ctx, aftermath)
	var costErr error
	o.cost, costErr = s.costOf(s.Clusters()...)
	o.cost.cpuSeconds -= before.cpuSeconds
	o.writes, err = written()
	return o, errors.Join(costErr, err)
}

func (s *stage) oneByOne(ctx context.Context, k kind, namespace string, count int) (times []time.Duration, err error) {
	for i := range count {
		took, err := s.burst(ctx, k, namespace, fmt.Sprint("single-", i), 1)
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}

func (o outcome) printWrites(count int, target string) {
	row("Hub writes for each", target, "%.2f, and %d conflicts in all", float64(o.writes.all)/float64(count), o.writes.conflicts)
}

// compare measures the workload that Karmada was measured with.
func compare(ctx context.Context, set settings, k kind) error {
	return onStage(ctx, bareFleet, func(ctx context.Context, s *stage) error {
		s.drive(ctx)
		floor, err := s.floor(ctx, set.workloads)
		if err != nil {
			return err
		}
		times, err := s.oneByOne(ctx, k, tenant, singles)
		if err != nil {
			return err
		}
		o, err := s.measureBurst(ctx, k, set.workloads)
		if err != nil {
			return err
		}
		written := s.countWrites()
		pace.Sleep(ctx, time.Minute)
		quiet, err := written()

		heading("%s on 3 clusters", k.name)
		row("The floor", "", "%.1f s", floor.Seconds())
		row(fmt.Sprint(set.workloads, " workloads, until all are Ready"), "5 × the floor", "%.1f s, %.1f × the floor", o.took.Seconds(), float64(o.took)/float64(floor))
		o.printWrites(set.workloads, "10; conflicts under 1%")
		row("One workload, median", "75 ms", "%s", quantile(times, 0.5))
		row("CPU of nave's processes in the burst", "12 s", "%.1f s", o.cost.cpuSeconds)
		row("Their memory afterwards", "250 MiB; an agent 50", "%d MiB; an agent %d", o.cost.resident, o.cost.largestAgent)
		row("Of that, what is not the binary's own pages", "", "%d MiB; an agent %d", o.cost.private, o.cost.largestPrivate)
		row("Hub writes a minute when settled", "50 of Leases and tokens, and no other", "%d of Leases and tokens, and %d others", quiet.upkeep, quiet.all)
		fmt.Println("\nThe burst's writes:", o.writes)
		return err
	})
}

// withControllers counts the same burst's writes where real controllers make its pods.
func withControllers(ctx context.Context, set settings) error {
	return onStage(ctx, testbed.Options{Spokes: 3}, func(ctx context.Context, s *stage) error {
		// The simulated nodes have places for about this many pods.
		count := min(set.workloads, 200)
		o, err := s.measureBurst(ctx, app, count)
		if err != nil {
			return err
		}
		heading("%d Apps on the local demo", count)
		row("Until all are Ready", "", "%.1f s", o.took.Seconds())
		o.printWrites(count, "12")
		fmt.Println("\nThe burst's writes:", o.writes)
		return nil
	})
}
