package process

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func start(t *testing.T, name, script string) Group {
	t.Helper()
	group := Group{Dir: t.TempDir()}
	if err := group.Start(Spec{Name: name, Path: "sh", Args: []string{"-c", script}, Log: filepath.Join(group.Dir, "log")}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := group.KillAll(context.WithoutCancel(t.Context())); err != nil {
			t.Error(err)
		}
	})
	return group
}

func TestKillEndsTheProcessAndIsNoCrash(t *testing.T) {
	group := start(t, "sleeper", "exec sleep 600")
	rec, err := group.read("sleeper")
	if err != nil || !rec.alive() {
		t.Fatalf("after Start the record is %+v, %v; want a live process", rec, err)
	}
	if err := group.Kill(t.Context(), "sleeper"); err != nil {
		t.Fatal(err)
	}
	if rec.alive() {
		t.Error("the process outlived Kill")
	}
	if err := group.Check(); err != nil {
		t.Errorf("Check took a kill for a crash: %v", err)
	}
}

func TestStartKeepsARunningProcess(t *testing.T) {
	group := start(t, "sleeper", "exec sleep 600")
	before, _ := group.read("sleeper")
	if err := group.Start(Spec{Name: "sleeper", Path: "sleep", Args: []string{"600"}, Log: before.Log}); err != nil {
		t.Fatal(err)
	}
	if after, _ := group.read("sleeper"); after != before {
		t.Errorf("a second Start changed the record from %+v to %+v", before, after)
	}
}

func TestStaleRecordsKillNothing(t *testing.T) {
	bystanders := start(t, "bystander", "exec sleep 600")
	bystander, err := bystanders.read("bystander")
	if err != nil {
		t.Fatal(err)
	}
	stale := Group{Dir: t.TempDir()}
	err = errors.Join(
		stale.write("reused-pid", record{PID: bystander.PID, Birth: "an earlier process"}),
		stale.write("no-birth", record{PID: bystander.PID}),
		os.WriteFile(stale.path("empty"), nil, 0o600),
		stale.KillAll(t.Context()),
	)
	if err != nil {
		t.Fatal(err)
	}
	if !bystander.alive() {
		t.Error("a stale record killed the process that has its pid now")
	}
	if left, _ := stale.names(); len(left) > 0 {
		t.Errorf("the records %v are left", left)
	}
}

func TestAwaitEndsWithTheLogOfAProcessThatExits(t *testing.T) {
	group := start(t, "server", "echo address in use >&2; exit 1")
	err := group.Await(t.Context(), "the server", func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "server exited") || !strings.Contains(err.Error(), "address in use") {
		t.Errorf("Await returned %v, want the exit and its cause", err)
	}
}
