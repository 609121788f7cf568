// Package process runs named background processes that a later invocation can find and end.
package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	recordSuffix = ".pid"
	killTimeout  = 30 * time.Second
)

// Group is a set of processes whose records are in one directory.
type Group struct {
	// Dir holds a record of each process. It must exist.
	Dir string
	// Detach lets the processes outlive the one that starts them. Without it, Linux kills them when it dies.
	Detach bool
}

// Spec describes a process to start.
type Spec struct {
	// Name is unique in the Group.
	Name string
	Path string
	Args []string
	// Env is the whole environment. Nil means the caller's.
	Env []string
	// Dir is the working directory.
	Dir string
	// Log is the file that both output streams are appended to.
	Log string
	// Survivor spares the process when its starter dies: it reads the end of its standard input instead.
	Survivor bool
}

// record identifies a process. A pid alone does not, because the kernel reuses them.
type record struct {
	PID   int    `json:"pid"`
	Birth string `json:"birth"`
	Log   string `json:"log"`
}

func (r record) alive() bool {
	return r.Birth != "" && birthOf(r.PID) == r.Birth
}

// Start starts a process, unless one of that name is running.
func (g Group) Start(spec Spec) error {
	if g.Running(spec.Name) {
		return nil
	}
	log, err := OpenLog(spec.Log)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(spec.Path, spec.Args...) //nolint:noctx // It outlives the call; Kill ends it.
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Env, spec.Dir, log, log
	cmd.SysProcAttr = attributes(!g.Detach && !spec.Survivor)
	if spec.Survivor {
		if _, err := cmd.StdinPipe(); err != nil {
			return err
		}
	}
	if err := launch(cmd); err != nil {
		return fmt.Errorf("start %s: %w", spec.Name, err)
	}
	pid := cmd.Process.Pid
	if err := g.write(spec.Name, record{PID: pid, Birth: birthOf(pid), Log: spec.Log}); err != nil {
		_ = cmd.Process.Kill()
		return fmt.Errorf("record %s: %w", spec.Name, err)
	}
	return nil
}

// launch starts cmd from a thread that lasts as long as it does, because Linux sends the parent-death signal when the
// starting thread ends, not the process.
func launch(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	return <-started
}

// Running reports whether the named process was started and still runs.
func (g Group) Running(name string) bool {
	rec, err := g.read(name)
	return err == nil && rec.alive()
}

// PID returns the ID of the named process, which has to be running.
func (g Group) PID(name string) (int, error) {
	rec, err := g.read(name)
	if err == nil && !rec.alive() {
		err = fmt.Errorf("%s has ended", name)
	}
	return rec.PID, err
}

// Check returns an error, quoting its log, for the first process that ended without being killed through the Group.
func (g Group) Check() error {
	names, err := g.names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if rec, err := g.read(name); err == nil && !rec.alive() {
			return fmt.Errorf("%s exited; its log ends with:\n%s", name, Tail(rec.Log))
		}
	}
	return nil
}

// Kill sends SIGKILL to the named process and waits until it is gone. One that is gone already is no error.
func (g Group) Kill(ctx context.Context, name string) error {
	rec, err := g.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = kill(ctx, rec)
	}
	if err != nil {
		return fmt.Errorf("kill %s: %w", name, err)
	}
	return os.Remove(g.path(name))
}

// KillAll kills every process of the Group but the calling one.
func (g Group) KillAll(ctx context.Context) error {
	names, err := g.names()
	if err != nil {
		return err
	}
	var kills multierror.Group
	for _, name := range names {
		kills.Go(func() error { return g.Kill(ctx, name) })
	}
	return kills.Wait().ErrorOrNil()
}

func kill(ctx context.Context, rec record) error {
	// On Linux the handle pins one process, so taking it before the identity check leaves no window for pid reuse.
	handle, err := os.FindProcess(rec.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if rec.PID == os.Getpid() || !rec.alive() {
		return nil
	}
	if err := handle.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, killTimeout, true, func(context.Context) (bool, error) {
		return !rec.alive(), nil
	})
}

func (g Group) path(name string) string {
	return filepath.Join(g.Dir, name+recordSuffix)
}

func (g Group) names() ([]string, error) {
	entries, err := os.ReadDir(g.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), recordSuffix); ok {
			names = append(names, name)
		}
	}
	return names, nil
}

func (g Group) read(name string) (record, error) {
	data, err := os.ReadFile(g.path(name))
	if err != nil {
		return record{}, err
	}
	var rec record
	if json.Unmarshal(data, &rec) != nil {
		// A record that a power cut left empty identifies no process, and must not block the clean-up.
		return record{}, nil //nolint:nilerr // See above.
	}
	return rec, nil
}

func (g Group) write(name string, rec record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	// A concurrent Check would take half a record for a process that exited.
	draft := g.path(name) + ".new"
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, g.path(name))
}
