package proxy

import (
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var errDropped = errors.New("the reply was dropped")

// Write is a request to change something. Leases and token renewals, which never rest, are none.
type Write struct {
	Method, Path string
	// Resource is what it is a write of, such as "pods".
	Resource string
	DryRun   bool
	At       time.Time
}

// Trap is a fault that waits for one write.
type Trap struct {
	// Match picks the write. Nil takes any but an event or a dry run, which nothing depends on.
	Match func(Write) bool
	// Refuse is the status with which to fail the write. Zero carries the write out, and drops its reply.
	Refuse int
	// Before and After, if set, run before the write is carried out, and between that and the loss of its reply.
	Before, After func(Write)

	caught Write
	sprung chan struct{}
}

// Set arms a Trap, and returns a function that waits until that has sprung or done ends, and reports which.
func (l *Link) Set(trap Trap) (await func(done <-chan struct{}) (sprung bool)) {
	trap.sprung = make(chan struct{})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.traps = append(l.traps, &trap)
	return func(done <-chan struct{}) bool {
		select {
		case <-trap.sprung:
		case <-done:
		}
		if l.take(func(armed *Trap) bool { return armed == &trap }) != nil {
			return false
		}
		<-trap.sprung
		return true
	}
}

// LastWrite returns the latest write that was sent over the Link, whatever became of it.
func (l *Link) LastWrite() Write {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastWrite
}

// noteWrite returns the Trap that a request has walked into, or nil.
func (l *Link) noteWrite(request *http.Request) *Trap {
	write := Write{
		Method: request.Method, Path: request.URL.Path, Resource: resourceOf(request.URL.Path), DryRun: request.URL.Query().Has("dryRun"), At: time.Now(),
	}
	if write.Method == http.MethodGet || write.Resource == "leases" || strings.HasSuffix(write.Path, "/token") {
		return nil
	}
	l.mu.Lock()
	l.lastWrite = write
	l.mu.Unlock()
	trap := l.take(func(trap *Trap) bool {
		if trap.Match == nil {
			return write.Resource != "events" && !write.DryRun
		}
		return trap.Match(write)
	})
	if trap != nil {
		trap.caught = write
	}
	return trap
}

var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+/(?:namespaces/[^/]+/)?([^/]+)`)

func resourceOf(path string) string {
	if found := resourcePath.FindStringSubmatch(path); found != nil {
		return found[1]
	}
	return ""
}

func (l *Link) take(wanted func(*Trap) bool) *Trap {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.traps, wanted)
	if i < 0 {
		return nil
	}
	trap := l.traps[i]
	l.traps = slices.Delete(l.traps, i, i+1)
	return trap
}

func (t *Trap) spring(request *http.Request, upstream http.RoundTripper) (*http.Response, error) {
	defer close(t.sprung)
	if t.Refuse != 0 {
		return &http.Response{StatusCode: t.Refuse, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
	}
	if t.Before != nil {
		t.Before(t.caught)
	}
	if response, err := upstream.RoundTrip(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	if t.After != nil {
		t.After(t.caught)
	}
	return nil, errDropped
}
