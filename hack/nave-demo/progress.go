package main

import (
	"fmt"
	"io"
	"time"
)

// progress puts the time since its creation before each line. Every write must be one whole line.
type progress struct {
	out   io.Writer
	start time.Time
}

func newProgress(out io.Writer) io.Writer { return progress{out: out, start: time.Now()} }

func (p progress) Write(line []byte) (int, error) {
	if _, err := fmt.Fprintf(p.out, "%4.0fs  %s", time.Since(p.start).Seconds(), line); err != nil {
		return 0, err
	}
	return len(line), nil
}
