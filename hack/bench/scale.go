package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

const (
	// An App that is timed goes to wideClusters.
	wideClusters = 100
	wideApps     = 20
)

// large is a hub with simulated spokes.
type large struct {
	*stage
	// size counts the spokes, and width those that an App of the base load is on.
	size    int
	width   int32
	metrics string
	// lose ends the agent of the first spoke.
	lose context.CancelFunc
}

func simulated(i int) string {
	return fmt.Sprintf("sim-%04d", i)
}

// scale runs as many Apps as there are simulated spokes.
func scale(ctx context.Context, set settings) error {
	return onLarge(ctx, set, func(l *large) []step {
		l.tunnels = true
		return []step{l.enrol, l.fill, l.widen, l.commands, l.dashboard, l.idle, l.loseOne, l.restart}
	})
}

// step is one part of a scenario.
type step func(context.Context) error

// onLarge takes steps on a hub of their own.
func onLarge(ctx context.Context, set settings, steps func(*large) []step) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	l := large{size: set.clusters, width: int32(set.width), metrics: listener.Addr().String()}
	if err := listener.Close(); err != nil {
		return err
	}
	return onStage(ctx, set, testbed.Options{HubArgs: []string{"--metrics-bind-address", l.metrics}}, func(ctx context.Context, s *stage) error {
		l.stage = s
		heading("%d simulated spokes", l.size)
		for _, next := range steps(&l) {
			if err := next(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *large) enrol(ctx context.Context) error {
	began := time.Now()
	apis, err := l.hubAPIs()
	if err != nil {
		return err
	}
	first, lose := context.WithCancel(ctx)
	l.lose = lose
	err = errors.Join(l.join(first, simulated(0), apis), each(ctx, l.size-1, func(i int) error { return l.join(ctx, simulated(i+1), apis) }))
	if err == nil {
		err = until(ctx, func() error { return l.expect(ctx, `nave_cluster_state{`, `state="ready"`, l.size) })
	}
	row("Joining them all", "", "%.0f s", time.Since(began).Seconds())
	return errors.Join(err, makeNamespace(ctx, l.hub(), tenant))
}

func (l *large) app(prefix string, i int, clusters int32) client.Object {
	placement := v1alpha1.Placement{Count: &clusters, Failover: &v1alpha1.Failover{After: &metav1.Duration{Duration: time.Second}}}
	return app.of(named(tenant, prefix, i), placement)
}

func (l *large) apps(ctx context.Context, prefix string, count int, clusters int32) (time.Duration, error) {
	return l.untilReady(ctx, app.name, count, func(i int) client.Object { return l.app(prefix, i, clusters) })
}

// singleApp returns a function that times the creation of one App of a series.
func (l *large) singleApp(ctx context.Context, prefix string, clusters int32) func(i int) (time.Duration, error) {
	return func(i int) (time.Duration, error) { return l.apps(ctx, fmt.Sprint(prefix, "-", i), 1, clusters) }
}

// fill places a tenth of the Apps first, to show how the cost grows on one fleet.
func (l *large) fill(ctx context.Context) error {
	before, err := l.costOf(testbed.Hub)
	written := l.countWrites()
	progress("placing %d Apps", l.size)
	tenth := max(l.size/10, 1)
	first, firstErr := l.apps(ctx, "first", tenth, l.width)
	early, earlyErr := l.costOf(testbed.Hub)
	if err = errors.Join(err, firstErr, earlyErr); err != nil {
		return err
	}
	rest, fillErr := l.apps(ctx, "base", l.size-tenth, l.width)
	took := first + rest
	pace.Sleep(ctx, aftermath)
	after, costErr := l.costOf(testbed.Hub)
	w, writeErr := written()
	row(fmt.Sprintf("%d Apps on %d clusters each", l.size, l.width), "in proportion",
		"%.0f s; %.1f s of the hub's CPU, and %.1f s of its API server's; %.1f writes each",
		took.Seconds(), after.cpuSeconds-before.cpuSeconds, after.serverSeconds-before.serverSeconds, float64(w.all)/float64(l.size))
	row("The hub's memory then", "1,536 MiB", "%d MiB, at most %d; %d before; its API server has %d", after.resident, after.peak, before.resident, after.serverResident)
	row(fmt.Sprintf("All of them, against the first %d", tenth), "10 ×", "%.1f × its %.0f s, and %.1f × its %d MiB",
		took.Seconds()/first.Seconds(), first.Seconds(), float64(after.resident)/float64(early.resident), early.resident)
	return errors.Join(fillErr, costErr, writeErr)
}

func (l *large) widen(ctx context.Context) error {
	progress("placing one more")
	times, err := oneByOne(wideApps, l.singleApp(ctx, "wide", wideClusters))
	if err != nil {
		return err
	}
	row(fmt.Sprintf("A new App on %d clusters, p90 of %d", wideClusters, wideApps), "3 s", "%s", rounded(quantile(times, 0.9)))
	return nil
}

// work returns a function that counts the hub's passes over resources, and its writes, since this call.
func (l *large) work(ctx context.Context) func() (passes int, w writes, err error) {
	const name, label = "controller_runtime_reconcile_total{", `controller="dispatch"`
	before, beforeErr := l.sum(ctx, name, label)
	written := l.countWrites()
	return func() (int, writes, error) {
		after, afterErr := l.sum(ctx, name, label)
		w, err := written()
		return after - before, w, errors.Join(beforeErr, afterErr, err)
	}
}

func (l *large) idle(ctx context.Context) error {
	// A pass for a delayed status comes up to 30 s after a burst, even if the status has been written since.
	pace.Sleep(ctx, 4*aftermath)
	done := l.work(ctx)
	pace.Sleep(ctx, 2*heartbeat)
	passes, w, err := done()
	row("When settled", "no pass", "%d heartbeats, %d passes over resources, %d other writes", w.upkeep, passes, w.all)
	return err
}

func (l *large) loseOne(ctx context.Context) error {
	var held v1alpha1.AssignmentList
	if err := l.hub().List(ctx, &held, client.InNamespace(names.Mailbox(simulated(0)))); err != nil {
		return err
	}
	done := l.work(ctx)
	l.lose()
	err := until(ctx, func() error {
		var cluster v1alpha1.SpokeCluster
		if err := l.hub().Get(ctx, client.ObjectKey{Name: simulated(0)}, &cluster); err != nil || meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady) {
			return errors.Join(err, errors.New("the cluster is still Ready"))
		}
		return nil
	})
	pace.Sleep(ctx, 2*aftermath)
	passes, w, workErr := done()
	row("The loss of one cluster, with its failover", "in proportion", "%d passes and %d writes for its %d shares", passes, w.all, len(held.Items))
	return errors.Join(err, workErr)
}

// restart counts the hub as serving once it has made an App Ready, and as done once it has looked at all the others.
func (l *large) restart(ctx context.Context) error {
	if err := l.Stop(ctx, testbed.Hub); err != nil {
		return err
	}
	progress("restarting")
	written, began := l.countWrites(), time.Now()
	if err := l.Start(ctx, testbed.Hub); err != nil {
		return err
	}
	if _, err := l.apps(ctx, "after-restart", 1, 1); err != nil {
		return err
	}
	serving := time.Since(began)
	err := until(ctx, func() error { return l.expect(ctx, "workqueue_depth{", `name="dispatch"`, 0) })
	pace.Sleep(ctx, aftermath)
	w, writeErr := written()
	after, costErr := l.costOf(testbed.Hub)
	row("A restarted hub makes a new App Ready", "60 s", "%.1f s, and has at most %d MiB", serving.Seconds(), after.peak)
	row("Its writes, with that App's", "no rewrite", "%s", w)
	return errors.Join(err, writeErr, costErr)
}

// sum adds up the hub's samples that begin with name and have a label.
func (l *large) sum(ctx context.Context, name, label string) (sum int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+l.metrics+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	lines, found := bufio.NewScanner(response.Body), false
	for lines.Scan() {
		if line := lines.Text(); strings.HasPrefix(line, name) && strings.Contains(line, label) {
			value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
			if err != nil {
				return 0, err
			}
			sum, found = sum+int(value), true
		}
	}
	if !found {
		return 0, errors.Join(lines.Err(), fmt.Errorf("the hub exports no %s%s}", name, label))
	}
	return sum, lines.Err()
}

func (l *large) expect(ctx context.Context, name, label string, want int) error {
	got, err := l.sum(ctx, name, label)
	if err == nil && got != want {
		err = fmt.Errorf("%s%s} is %d, not %d", name, label, got, want)
	}
	return err
}
