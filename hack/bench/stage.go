package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	patience = 60 * time.Minute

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
func onStage(ctx context.Context, set settings, options testbed.Options, play func(context.Context, *stage) error) (err error) {
	if options.Nave, err = testbed.BuildNave(ctx); err != nil {
		return err
	}
	options.Durable = set.durable
	if set.profiling {
		options = withProfiling(options)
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
		if s.clients[name], err = client.NewWithWatch(kube.Tune(config, benchUser), client.Options{Scheme: kube.Scheme}); err != nil {
			return err
		}
	}
	defer s.background.Wait()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return play(ctx, s)
}

// withProfiling has nave's processes and the API servers serve Go's profiles.
func withProfiling(options testbed.Options) testbed.Options {
	flags := []string{"--profiling", "--metrics-bind-address=127.0.0.1:0"}
	options.HubArgs, options.SpokeArgs = slices.Concat(flags, options.HubArgs), slices.Concat(flags, options.SpokeArgs)
	options.APIServerArgs = map[string][]string{testbed.Hub: {"--profiling"}}
	if options.Spokes > 0 {
		options.APIServerArgs["spoke-1"] = []string{"--profiling"}
	}
	return options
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
	// childSeconds is the CPU time of their children that have ended, and serverSeconds that of their clusters' API servers.
	cpuSeconds, childSeconds, serverSeconds float64
	// These are in MiB. private leaves out the pages of the binary, which processes share and the kernel can drop, and binary is the
	// most that one process has of those.
	resident, peak, private, binary, largestAgent, serverResident int
}

// costOf reads /proc, so it needs Linux.
func (s *stage) costOf(clusters ...string) (sum cost, err error) {
	for _, name := range clusters {
		stat, status, err := inspect(s.PID(name))
		server, serverStatus, serverErr := inspect(s.APIServerPID(name))
		if err := errors.Join(err, serverErr); err != nil {
			return sum, err
		}
		sum.serverSeconds, sum.serverResident = sum.serverSeconds+server.CPUTime(), sum.serverResident+int(serverStatus.VmRSS/mebibyte)
		resident, private := int(status.VmRSS/mebibyte), int(status.RssAnon/mebibyte)
		sum.cpuSeconds, sum.resident, sum.private = sum.cpuSeconds+stat.CPUTime(), sum.resident+resident, sum.private+private
		sum.childSeconds += procfs.ProcStat{UTime: uint(stat.CUTime), STime: uint(stat.CSTime)}.CPUTime()
		sum.peak, sum.binary = sum.peak+int(status.VmHWM/mebibyte), max(sum.binary, resident-private)
		if name != testbed.Hub {
			sum.largestAgent = max(sum.largestAgent, resident)
		}
	}
	return sum, nil
}

func inspect(pid int, err error) (procfs.ProcStat, procfs.ProcStatus, error) {
	process, procErr := procfs.NewProc(pid)
	if err := errors.Join(err, procErr); err != nil {
		return procfs.ProcStat{}, procfs.ProcStatus{}, err
	}
	stat, err := process.Stat()
	status, statusErr := process.NewStatus()
	return stat, status, errors.Join(err, statusErr)
}

func rounded(took time.Duration) string {
	if took < time.Second {
		return fmt.Sprintf("%.0f ms", took.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", took.Seconds())
}

// quantile sorts the times.
func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[int(q*float64(len(times)-1)+0.5)]
}
