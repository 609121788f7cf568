package rig

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/creack/pty"
)

// Command is a process that a test talks to while it runs.
type Command struct {
	*exec.Cmd
	scene Scene
	// Input is its standard input.
	Input io.WriteCloser

	mu     sync.Mutex
	output bytes.Buffer
	done   chan struct{}
}

// StartNave starts nave against the hub. It is killed when the test ends.
func (s Scene) StartNave(args ...string) *Command {
	s.T.Helper()
	return s.StartNaveWith(func(c *Command) (err error) {
		c.Stdout, c.Stderr = c, c
		c.Input, err = c.StdinPipe()
		if err != nil {
			return err
		}
		return c.Start()
	}, args...)
}

// StartNaveInTerminal is StartNave with a terminal of 100 by 30 characters, which it also returns.
func (s Scene) StartNaveInTerminal(args ...string) (command *Command, terminal *os.File) {
	s.T.Helper()
	command = s.StartNaveWith(func(c *Command) (err error) {
		terminal, err = pty.StartWithSize(c.Cmd, &pty.Winsize{Rows: 30, Cols: 100})
		if err != nil {
			return err
		}
		s.T.Cleanup(func() { _ = terminal.Close() })
		c.Input = terminal
		go func() { _, _ = io.Copy(c, terminal) }()
		return nil
	}, args...)
	return command, terminal
}

// StartNaveWith is StartNave for a test that connects the process's streams and starts it by itself.
func (s Scene) StartNaveWith(start func(*Command) error, args ...string) *Command {
	s.T.Helper()
	c := &Command{Cmd: s.naveCommand(args), scene: s, done: make(chan struct{})}
	// A process that is killed cannot remove its temporary files.
	c.Env = append(c.Env, "TMPDIR="+s.T.TempDir())
	Must(s.T, start(c))
	go func() {
		_ = c.Wait()
		close(c.done)
	}()
	s.T.Cleanup(func() { <-c.done })
	return c
}

// Write collects the process's output.
func (c *Command) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Write(data)
}

// Printed returns its output so far, of both streams.
func (c *Command) Printed() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.String()
}

// Type sends text to its input.
func (c *Command) Type(text string) {
	c.scene.T.Helper()
	_, err := io.WriteString(c.Input, text)
	Must(c.scene.T, err)
}

// AwaitLine waits for a whole line that has the words, and returns it.
func (c *Command) AwaitLine(words ...string) (found string) {
	c.scene.T.Helper()
	Eventually(c.scene.T, func() error {
		for line := range strings.Lines(c.Printed()) {
			found = strings.TrimSpace(line)
			if strings.HasSuffix(line, "\n") && Mentions(line, words...) == nil {
				return nil
			}
		}
		return fmt.Errorf("want a line with %q from %v, got:\n%s", words, c.Args[1:], c.Printed())
	})
	return found
}

// AwaitExit returns its exit code.
func (c *Command) AwaitExit() int {
	c.scene.T.Helper()
	Eventually(c.scene.T, func() error {
		select {
		case <-c.done:
			return nil
		default:
			return fmt.Errorf("%v is still running, after:\n%s", c.Args[1:], c.Printed())
		}
	})
	return c.ProcessState.ExitCode()
}
