// Package child does work on untrusted input in a child process, which is this program again. A template that loops cannot be
// cancelled, and an archive may expand to any size, so only a process of its own can be held to limits.
package child

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// argument starts the command line of a child, and the name of its Program follows.
const argument = "--child"

// niceness lets the parent's own work go first.
const niceness = 10

// Limits hold for each job.
type Limits struct {
	// Processor is the time that it may compute, and Patience the time that it may take in all.
	Processor, Patience time.Duration
	// Memory and Output are in bytes.
	Memory, Output int64
}

// Program is one kind of work. Its types pass between the processes as JSON.
type Program[Setup, Job, Result any] struct {
	Name   string
	Limits Limits
	// Sealed takes the environment, the files and the network away from the child.
	Sealed bool
	// Start runs in the child, and returns what does each job.
	Start func(Setup) func(Job) Result
}

// LimitError means that a job has gone over a limit, and so would again.
type LimitError string

func (e LimitError) Error() string {
	return string(e)
}

// Session has one child do jobs, one at a time. It starts the child with the first job, and another after a failure. Close it.
type Session[Setup, Job, Result any] struct {
	program Program[Setup, Job, Result]
	setup   Setup
	running *process
}

// Open returns a session.
func (p Program[Setup, Job, Result]) Open(setup Setup) *Session[Setup, Job, Result] {
	return &Session[Setup, Job, Result]{program: p, setup: setup}
}

type process struct {
	*exec.Cmd
	in  *json.Encoder
	out *json.Decoder
	// allowance is what out may still read for the present job.
	allowance *io.LimitedReader
	// lastWords is the start of its standard error, which may quote secrets.
	lastWords head
}

// head keeps the first bytes that are written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	const kept = 64 << 10
	*h = append(*h, data[:min(len(data), kept-len(*h))]...)
	return len(data), nil
}

func start(name string, sealed bool) (*process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{Cmd: exec.Command(self, argument, name)} //nolint:noctx // It outlives the job that starts it, and Close ends it.
	p.Stderr, p.SysProcAttr, p.WaitDelay = &p.lastWords, &syscall.SysProcAttr{Setpgid: true}, time.Second
	if sealed {
		p.Env, p.Dir = []string{"GOMAXPROCS=2"}, "/"
	}
	in, errIn := p.StdinPipe()
	out, errOut := p.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	p.allowance = &io.LimitedReader{R: out}
	p.in, p.out = json.NewEncoder(in), json.NewDecoder(p.allowance)
	if err := p.Start(); err != nil {
		return nil, err
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, p.Process.Pid, niceness) // It fails if the parent is nicer still.
	return p, nil
}

// Do does one job.
func (s *Session[Setup, Job, Result]) Do(ctx context.Context, job Job) (result Result, err error) {
	limits, fresh := s.program.Limits, s.running == nil
	if fresh {
		if s.running, err = start(s.program.Name, s.program.Sealed); err != nil {
			return result, fmt.Errorf("start a child process: %w", err)
		}
	}
	p := s.running
	patient, cancel := context.WithTimeout(ctx, limits.Patience)
	defer cancel()
	spare := context.AfterFunc(patient, func() { _ = p.Process.Kill() })
	if fresh {
		err = p.in.Encode(s.setup)
	}
	if err == nil {
		err = p.in.Encode(job)
	}
	if p.allowance.N = limits.Output; err == nil {
		err = p.out.Decode(&result)
	}
	if spare() && err == nil {
		return result, nil
	}
	s.Close()
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	return result, p.causeOfEnd(limits, patient.Err() != nil)
}

func (p *process) causeOfEnd(limits Limits, late bool) error {
	says := func(words string) bool { return bytes.Contains(p.lastWords, []byte(words)) }
	// Go's collector does not check that it got the memory for its queue, so at the limit it can fault with no word about memory.
	collectorStarved := bytes.HasPrefix(p.lastWords, []byte("SIGSEGV")) && says("runtime.(*span")
	switch {
	case late:
		return fmt.Errorf("it did not finish within %s", limits.Patience)
	case p.allowance.N <= 0:
		return LimitError(fmt.Sprintf("its result is over the limit of %d MiB", limits.Output>>20))
	case p.ProcessState.ExitCode() == exitOverTime:
		return LimitError(fmt.Sprintf("it computed for over %s, which is the limit", limits.Processor))
	case p.ProcessState.ExitCode() == exitUnconfined:
		return fmt.Errorf("its process could not be confined: %s", bytes.TrimSpace(p.lastWords))
	case says("out of memory"), says("cannot allocate memory"), says("stack overflow"), collectorStarved:
		return LimitError(fmt.Sprintf("it needed over %d MiB of memory, which is the limit", limits.Memory>>20))
	case says("panic: "):
		return LimitError("it crashed the library that reads it")
	}
	return fmt.Errorf("its process ended early, with %s", p.ProcessState)
}

// Close ends the child.
func (s *Session[Setup, Job, Result]) Close() {
	if s.running != nil {
		_ = s.running.Process.Kill()
		_ = s.running.Wait()
		s.running = nil
	}
}

// ServeIfAsked returns at once, unless this process is a child for the program. It then does the jobs, and exits.
func (p Program[Setup, Job, Result]) ServeIfAsked() {
	if len(os.Args) == 3 && os.Args[1] == argument && os.Args[2] == p.Name {
		os.Exit(p.serve())
	}
}
