package notify_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"nave.dev/nave/e2e/internal/rig"
)

const (
	// token is in every receiver's URL, and in every answer's body.
	token = "t0ps3cret"

	// Answers that are no HTTP status.
	hang   = -1
	hangUp = -2
)

// post spells the payload out, so that a renamed field fails the tests.
type post struct {
	Text  string
	Event struct {
		ID, Time, Type, Reason, Message string
		Resource                        struct{ Kind, Namespace, Name string }
	}
}

// receiver is one webhook.
type receiver struct {
	t   *testing.T
	url string
	// hanging counts the posts that wait for an answer now.
	hanging atomic.Int32

	mu              sync.Mutex
	answer          func(post) int
	tried, accepted []post
}

func newReceiver(t *testing.T, folder string, code int) *receiver {
	path := fmt.Sprintf("/%s/%s/%s", folder, rand.String(8), token)
	r := &receiver{t: t, url: server.URL + path}
	r.answerAll(code)
	handlers.Handle("POST "+path, r)
	return r
}

func healthy(t *testing.T) *receiver {
	return newReceiver(t, "hooks", http.StatusOK)
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var p post
	if err := json.NewDecoder(request.Body).Decode(&p); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch code := r.take(p); code {
	case hang:
		r.hanging.Add(1)
		<-request.Context().Done()
		r.hanging.Add(-1)
	case hangUp:
		panic(http.ErrAbortHandler)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "3000")
		fallthrough
	default:
		http.Error(w, r.url, code)
	}
}

func (r *receiver) take(p post) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	code := r.answer(p)
	r.tried = append(r.tried, p)
	if code == http.StatusOK {
		r.accepted = append(r.accepted, p)
	}
	return code
}

func (r *receiver) answerWith(answer func(post) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func (r *receiver) answerAll(code int) {
	r.answerWith(func(post) int { return code })
}

func (r *receiver) posts() (tried, accepted []post) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.tried), slices.Clone(r.accepted)
}

func (r *receiver) tries() int {
	tried, _ := r.posts()
	return len(tried)
}

func (r *receiver) awaitTries(count int) {
	r.t.Helper()
	rig.Eventually(r.t, func() error { return rig.Expect(r.tries() >= count, "want %d posts, got %d", count, r.tries()) })
}

// await waits for as many accepted posts as there are messages. They have to have those messages, in that order.
func (r *receiver) await(messages ...string) (accepted []post) {
	r.t.Helper()
	rig.Eventually(r.t, func() error {
		_, accepted = r.posts()
		return rig.Expect(len(accepted) >= len(messages), "want %q, got %+v", messages, accepted)
	})
	var got []string
	for _, p := range accepted {
		got = append(got, p.Event.Message)
	}
	rig.Must(r.t, rig.Equal(messages, got))
	return accepted
}
