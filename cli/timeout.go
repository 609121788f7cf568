package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
)

// timeout is the value of --timeout. Zero means no limit.
type timeout struct{ time.Duration }

func (t *timeout) add(flags *pflag.FlagSet, awaited string) {
	flags.Var(t, "timeout", "how long to wait for "+awaited+" (default: no limit)")
}

func (t timeout) Type() string { return "duration" }

func (t timeout) String() string {
	if t.Duration == 0 {
		return "0"
	}
	return t.Duration.String()
}

func (t *timeout) Set(value string) (err error) {
	t.Duration, err = time.ParseDuration(value)
	if err != nil || t.Duration < 0 {
		return errors.New("use a duration such as 90s or 10m")
	}
	return nil
}

// check refuses a timeout for a command that will not wait. The error names the flag that makes the command wait.
func (t timeout) check(waits bool, flag string) error {
	if t.Duration > 0 && !waits {
		return fmt.Errorf("--timeout has no use without %s", flag)
	}
	return nil
}

func (t timeout) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.Duration == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, t.Duration)
}
