package dashboard

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// maxLogLines is the number of lines that a page keeps.
	maxLogLines  = 1000
	maxLineBytes = 4 << 10
)

// logBatch is what has arrived of a log since the previous batch.
type logBatch struct {
	Lines []tunnel.Line `json:"lines,omitempty"`
	// Gap says what the log lacks, and Error why it has ended.
	Gap   string `json:"gap,omitempty"`
	Error string `json:"error,omitempty"`
}

// logBuffer keeps the latest lines, so that a flood of lines cannot overload the page.
type logBuffer struct {
	mu    sync.Mutex
	batch logBatch
}

func (b *logBuffer) add(line tunnel.Line) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	line.Text = text.EscapeButTabs(text.Clip(line.Text, maxLineBytes))
	b.batch.Lines = append(b.batch.Lines[max(len(b.batch.Lines)+1-maxLogLines, 0):], line)
	return nil
}

func (b *logBuffer) miss(gap tunnel.Gap) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batch.Gap = gap.Cluster + ": " + gap.Cause
}

func (b *logBuffer) take() (batch logBatch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch, b.batch = b.batch, logBatch{}
	return batch
}

// sendLogs follows one step of a run.
func (s *server) sendLogs(ctx context.Context, r *http.Request, page *websocket.Conn) {
	var buffer logBuffer
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, query := make(chan error, 1), r.URL.Query()
	reading.Go(func() {
		ended <- s.readLogs(ctx, objectKey{query.Get("namespace"), query.Get("name")}, query.Get("step"), &buffer)
	})
	for {
		select {
		case err := <-ended:
			last := buffer.take()
			if err != nil {
				last.Error = kube.Explain(err)
			}
			_ = wsjson.Write(ctx, page, last)
			return
		case <-time.After(updateInterval):
			if batch := buffer.take(); (len(batch.Lines) > 0 || batch.Gap != "") && wsjson.Write(ctx, page, batch) != nil {
				return
			}
		}
	}
}

func (s *server) readLogs(ctx context.Context, key objectKey, step string, into *logBuffer) error {
	if err := s.checkKey(key, true); err != nil {
		return err
	}
	request := tunnel.Request{
		Resource:  hubclient.ID(assignment.KindWorkflowRun, key.Namespace, key.Name),
		Component: step, Follow: true, Tail: new(int64(maxLogLines)),
	}
	return remote.Target{Hub: s.hub, Request: request, Missed: into.miss}.Logs(ctx, into.add)
}
