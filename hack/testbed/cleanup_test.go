package testbed_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nave.dev/nave/hack/testbed"
)

const ownerDirVariable = "TESTBED_OWNER_DIR"

func TestAFleetDoesNotOutliveAKilledTest(t *testing.T) {
	if dir := os.Getenv(ownerDirVariable); dir != "" {
		ownFleet(t, dir)
		return
	}
	dir := filepath.Join(t.TempDir(), "fleet")
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), ownerDirVariable+"="+dir)
	_, err := owner.StdinPipe()
	must(t, err)
	out, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())

	line, _ := bufio.NewReader(out).ReadString('\n')
	address := strings.TrimPrefix(strings.TrimSpace(line), "https://")
	if !listening(t, address) {
		t.Fatalf("the owner printed %q, which is no API server's address", line)
	}

	must(t, owner.Process.Kill())
	_ = owner.Wait()
	eventually(t, "the fleet's directory to go", func() bool {
		_, err := os.Stat(dir)
		return os.IsNotExist(err)
	})
	if listening(t, address) {
		t.Error("the API server still listens")
	}
}

// ownFleet starts a fleet, prints its address, and waits to be killed.
func ownFleet(t *testing.T, dir string) {
	fleet, err := testbed.Up(t.Context(), testbed.Options{Dir: dir, Bare: true})
	must(t, err)
	config, err := fleet.RESTConfig(testbed.Hub)
	must(t, err)
	fmt.Println(config.Host)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func listening(t *testing.T, address string) bool {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err == nil {
		must(t, conn.Close())
	}
	return err == nil
}

func TestAFailedUpGivesTheCauseAndLeavesNothing(t *testing.T) {
	nave := filepath.Join(t.TempDir(), "nave")
	must(t, os.WriteFile(nave, []byte("#!/bin/sh\necho the disk is full\nexit 1\n"), 0o755))
	parent := t.TempDir()

	_, err := testbed.Up(t.Context(), testbed.Options{Dir: filepath.Join(parent, "made", "by", "up"), Nave: nave})
	if err == nil || !strings.Contains(err.Error(), "nave init") || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("Up returned %v, want the command that failed and its output", err)
	}
	if left, err := os.ReadDir(parent); err != nil || len(left) > 0 {
		t.Errorf("Up left %v, %v", left, err)
	}
}

func TestUpOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, "kubeconfig")
	must(t, os.WriteFile(mine, []byte("mine"), 0o600))

	if _, err := testbed.Up(t.Context(), testbed.Options{Dir: dir, Bare: true}); err == nil || !strings.Contains(err.Error(), mine) {
		t.Errorf("Up returned %v, want a refusal that names %s", err, mine)
	}
	content, _ := os.ReadFile(mine)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || string(content) != "mine" {
		t.Errorf("the directory holds %v, and the file %q", entries, content)
	}
}
