package kindcluster

import (
	"fmt"
	"io"

	"sigs.k8s.io/kind/pkg/log"
)

// logger sends kind's messages to a writer. kind's own logger writes only to the terminal.
type logger struct{ io.Writer }

func (l logger) Info(message string)               { fmt.Fprintln(l, message) }
func (l logger) Infof(format string, args ...any)  { fmt.Fprintf(l, format+"\n", args...) }
func (l logger) Warn(message string)               { l.Info(message) }
func (l logger) Warnf(format string, args ...any)  { l.Infof(format, args...) }
func (l logger) Error(message string)              { l.Info(message) }
func (l logger) Errorf(format string, args ...any) { l.Infof(format, args...) }
func (l logger) Enabled() bool                     { return true }

// V keeps what the kind command shows by default.
func (l logger) V(level log.Level) log.InfoLogger {
	if level > 0 {
		return log.NoopInfoLogger{}
	}
	return l
}
