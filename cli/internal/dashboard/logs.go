package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nave.dev/nave/cli/internal/remote"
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
	line.Text = escapeButColours(text.Clip(line.Text, maxLineBytes))
	b.batch.Lines = append(b.batch.Lines[max(len(b.batch.Lines)+1-maxLogLines, 0):], line)
	return nil
}

// colouring matches the sequences that set a colour or a style (SGR), and the one that erases the rest of the line, which grep
// and compilers send along with them.
var colouring = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

// escapeButColours keeps the SGR sequences that the page can show, and spells out every other control character.
func escapeButColours(line string) string {
	var safe strings.Builder
	done := 0
	for _, at := range colouring.FindAllStringIndex(line, -1) {
		safe.WriteString(text.EscapeButTabs(line[done:at[0]]))
		if sequence := line[at[0]:at[1]]; !strings.ContainsAny(sequence, ":K") {
			safe.WriteString(sequence)
		}
		done = at[1]
	}
	return safe.String() + text.EscapeButTabs(line[done:])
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

// sendLogs follows the pods of a resource that the query selects.
func (s *server) sendLogs(ctx context.Context, r *http.Request, page *websocket.Conn) {
	var buffer logBuffer
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	reading.Go(func() { ended <- s.readLogs(ctx, r.URL.Query(), &buffer) })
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

func (s *server) readLogs(ctx context.Context, query url.Values, into *logBuffer) error {
	id, err := s.idOf(resourceCall{query.Get("kind"), objectKey{query.Get("namespace"), query.Get("name")}})
	if err != nil {
		return err
	}
	request := tunnel.Request{
		Resource: id, Cluster: query.Get("cluster"), PodNamespace: query.Get("podNamespace"), Pod: query.Get("pod"),
		Component: query.Get("component"), Container: query.Get("container"), Tail: new(int64(maxLogLines)),
		Previous: query.Has("previous"), Follow: !query.Has("previous"),
	}
	return remote.Target{Hub: s.hub, Tokens: &s.tokens, Request: request, Missed: into.miss}.Logs(ctx, into.add)
}
