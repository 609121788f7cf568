package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/kube"
)

const (
	// parallel is how many requests the bench makes at once.
	parallel = 16
	// patience bounds one scenario.
	patience = 30 * time.Minute

	mebibyte = 1 << 20
)

// stage is a running fleet, with an admin's client of each cluster.
type stage struct {
	*testbed.Fleet
	clients map[string]client.WithWatch
	// tunnels makes the simulated agents connect to the gateway, and hung names the one that answers no call, if any.
	tunnels bool
	hung    atomic.Pointer[string]
	// background owns the goroutines that end with the stage.
	background sync.WaitGroup
}

// onStage runs a scenario on a fleet of its own.
func onStage(ctx context.Context, options testbed.Options, play func(context.Context, *stage) error) (err error) {
	if options.Nave, err = testbed.BuildNave(ctx); err != nil {
		return err
	}
	s := &stage{clients: map[string]client.WithWatch{}}
	if s.Fleet, err = testbed.Up(ctx, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Down(context.WithoutCancel(ctx))) }()
	for _, name := range s.Clusters() {
		config, err := s.RESTConfig(name)
		if err != nil {
			return err
		}
		if s.clients[name], err = client.NewWithWatch(config, client.Options{Scheme: kube.Scheme}); err != nil {
			return err
		}
	}
	defer s.background.Wait()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return play(ctx, s)
}

func (s *stage) hub() client.WithWatch {
	return s.clients[testbed.Hub]
}

// each calls do with the numbers below count, some at a time.
func each(ctx context.Context, count int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// cost is what some of nave's processes have used.
type cost struct {
	// childSeconds is the CPU time of their children that have ended.
	cpuSeconds, childSeconds float64
	// These are in MiB. private leaves out the pages of the binary, which processes share and the kernel can drop.
	resident, peak, private, largestAgent, largestPrivate int
}

// costOf reads /proc, so it needs Linux.
func (s *stage) costOf(clusters ...string) (sum cost, err error) {
	for _, name := range clusters {
		pid, err := s.PID(name)
		if err != nil {
			return sum, err
		}
		process, err := procfs.NewProc(pid)
		if err != nil {
			return sum, err
		}
		stat, err := process.Stat()
		status, statusErr := process.NewStatus()
		if err := errors.Join(err, statusErr); err != nil {
			return sum, err
		}
		resident, private := int(status.VmRSS/mebibyte), int(status.RssAnon/mebibyte)
		sum.cpuSeconds, sum.resident, sum.private = sum.cpuSeconds+stat.CPUTime(), sum.resident+resident, sum.private+private
		sum.childSeconds += procfs.ProcStat{UTime: uint(stat.CUTime), STime: uint(stat.CSTime)}.CPUTime()
		sum.peak += int(status.VmHWM / mebibyte)
		if name != testbed.Hub {
			sum.largestAgent, sum.largestPrivate = max(sum.largestAgent, resident), max(sum.largestPrivate, private)
		}
	}
	return sum, nil
}

// writes counts requests that changed something on the hub, or tried to, by verb and resource.
type writes struct {
	byKind map[string]int
	// upkeep is Leases and tokens, which all leaves out.
	all, upkeep, conflicts int
}

func (w writes) String() string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(w.byKind)) {
		kinds = append(kinds, fmt.Sprint(w.byKind[kind], " ", kind))
	}
	return strings.Join(kinds, ", ")
}

// countWrites returns a function that counts, in the hub's audit log, the writes of nave and of the bench since this call.
func (s *stage) countWrites() func() (writes, error) {
	path := s.AuditLog(testbed.Hub)
	start, startErr := os.Stat(path)
	return func() (writes, error) {
		w := writes{byKind: map[string]int{}}
		content, err := os.ReadFile(path)
		if err := errors.Join(startErr, err); err != nil {
			return w, err
		}
		for line := range bytes.Lines(content[start.Size():]) {
			var event struct {
				Verb, UserAgent string
				ObjectRef       struct{ Resource, Subresource string }
				ResponseStatus  struct{ Code int }
			}
			// The first and the last line may be cut.
			if json.Unmarshal(line, &event) != nil || strings.HasPrefix(event.UserAgent, "kube-") {
				continue
			}
			if ref := event.ObjectRef; ref.Resource == "leases" || ref.Resource == "tokenreviews" || ref.Subresource == "token" {
				w.upkeep++
				continue
			}
			w.byKind[strings.TrimSuffix(event.Verb+" "+event.ObjectRef.Resource+"/"+event.ObjectRef.Subresource, "/")]++
			w.all++
			if event.ResponseStatus.Code == http.StatusConflict {
				w.conflicts++
			}
		}
		return w, nil
	}
}

// quantile sorts the times.
func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[int(q*float64(len(times)-1)+0.5)].Round(time.Millisecond)
}
