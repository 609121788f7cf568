package child

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
)

// The exit codes of a child. Go's runtime has 2.
const (
	exitOverTime   = 3
	exitUnconfined = 4
)

// serve is the child's side. It ends with its input, and so with its parent.
func (p Program[Setup, Job, Result]) serve() int {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr
	debug.SetMemoryLimit(p.Limits.Memory * 3 / 4)
	debug.SetMaxStack(int(p.Limits.Memory / 4))
	err := limitMemory(p.Limits.Memory)
	if err == nil && p.Sealed {
		err = seal()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return exitUnconfined
	}

	var deadline atomic.Int64
	renew := func() { deadline.Store(int64(processorTime() + p.Limits.Processor)) }
	renew()
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			if int64(processorTime()) > deadline.Load() {
				os.Exit(exitOverTime)
			}
		}
	}()

	var setup Setup
	if in.Decode(&setup) != nil {
		return 1
	}
	do := p.Start(setup)
	for {
		var job Job
		if in.Decode(&job) != nil || out.Encode(do(job)) != nil {
			return 1
		}
		renew()
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for other arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func limitMemory(bytes int64) error {
	// If the pod as a whole runs out of memory, the kernel is to take the child. Not every kernel has the file.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if !limitsMemory {
		return nil
	}
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: uint64(bytes), Max: uint64(bytes)})
}
