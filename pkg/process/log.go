package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
)

// newLogger offers no level below debug, because there client-go logs request bodies, and with them tokens and Secrets.
func newLogger(out io.Writer, levelName string) (logr.Logger, error) {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "error": slog.LevelError}
	level, known := levels[levelName]
	if !known {
		return logr.Logger{}, fmt.Errorf("--log-level must be debug, info or error, not %q", levelName)
	}
	return logr.FromSlogHandler(calmShutdown{slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})}), nil
}

// calmShutdown logs work that was cancelled at the debug level, so that an upgrade sets off no alert.
type calmShutdown struct {
	slog.Handler
}

func (h calmShutdown) Handle(ctx context.Context, entry slog.Record) error {
	for attribute := range entry.Attrs {
		if err, isError := attribute.Value.Any().(error); isError && errors.Is(err, context.Canceled) {
			entry.Level = slog.LevelDebug
		}
	}
	if !h.Enabled(ctx, entry.Level) {
		return nil
	}
	return h.Handler.Handle(ctx, entry)
}

func (h calmShutdown) WithAttrs(attributes []slog.Attr) slog.Handler {
	return calmShutdown{h.Handler.WithAttrs(attributes)}
}

func (h calmShutdown) WithGroup(name string) slog.Handler {
	return calmShutdown{h.Handler.WithGroup(name)}
}
