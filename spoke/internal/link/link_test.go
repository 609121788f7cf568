package link

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"nave.dev/nave/pkg/enrol"
)

func TestRenewalFollowsTheLifetimeThatWasGranted(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	for why, c := range map[string]struct{ granted, want time.Duration }{
		"as asked":                    {90 * day, 9 * day},
		"cut short by the server":     {10 * time.Hour, time.Hour},
		"this clock runs far behind":  {900 * day, 9 * day},
		"this clock runs far forward": {-day, shortestRenewal},
	} {
		if got := renewalTime(now, now.Add(c.granted), 90*day).Sub(now); got != c.want {
			t.Errorf("%s: renewal after %s, want %s", why, got, c.want)
		}
	}
}

func TestARenewalKeepsTheWorkersAndAnEnrolmentReplacesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []string
		l := &Link{tasks: map[string]Task{}}
		l.Register("task", func(ctx context.Context, hub Connection) error {
			events = append(events, "start "+hub.Enrolment)
			<-ctx.Done()
			events = append(events, "stop "+hub.Enrolment)
			return ctx.Err()
		})
		held := func(id string, token enrol.Token) *enrol.Credential {
			return &enrol.Credential{Enrolment: enrol.Enrolment{ID: id, Token: token, Hub: enrol.Hub{URL: "https://hub.invalid"}}}
		}
		for _, next := range []*enrol.Credential{held("1", "first"), held("1", "renewed"), held("2", "other"), nil} {
			if err := l.use(t.Context(), next); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		if want := []string{"start 1", "stop 1", "start 2", "stop 2"}; !slices.Equal(events, want) {
			t.Errorf("got %v, want %v", events, want)
		}
	})
}

func TestAFailingWorkerIsRetriedAtLeastEveryHalfMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts []time.Time
		stop := startTasks(t.Context(), Connection{}, map[string]Task{"failing": func(context.Context, Connection) error {
			starts = append(starts, time.Now())
			return errors.New("no")
		}})
		time.Sleep(time.Hour)
		stop()
		first, last := starts[1].Sub(starts[0]), starts[len(starts)-1].Sub(starts[len(starts)-2])
		if first > time.Second || last != 30*time.Second {
			t.Errorf("the delays run from %s to %s", first, last)
		}
	})
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	presented := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		presented <- r.Header.Get("Authorization")
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}
	}))
	defer server.Close()
	hub, err := new(Link).connect(enrol.Enrolment{Token: "secret", Hub: enrol.Hub{URL: server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(hub.Config)
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if first, second := <-presented, <-presented; first != "Bearer secret" || second != "" {
		t.Errorf("the server got %q, then %q", first, second)
	}
}
