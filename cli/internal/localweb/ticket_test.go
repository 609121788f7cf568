package localweb

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"nave.dev/nave/pkg/tunnel"
)

func TestATicketGivesTheLinkOnceAndItsSecondUseEndsTheServer(t *testing.T) {
	local, err := Listen(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	local.HandleCall("POST /call", func(http.ResponseWriter, *http.Request) {})
	link := local.OfferDashboard()
	page, code, _ := strings.Cut(local.OfferOnce(link, clock.RealClock{}), "#")
	ended := make(chan error, 1)
	go func() { ended <- local.Serve(t.Context()) }()

	for _, c := range []struct {
		reason, method, address, origin, code string
		want                                  int
		getsLink                              bool
	}{
		{"the page", http.MethodGet, page, "", "", http.StatusOK, false},
		{"the code is no token", http.MethodPost, local.origin() + "/call", local.origin(), code, http.StatusForbidden, false},
		{"a wrong code", http.MethodPost, page + "link", local.origin(), "wrong", http.StatusForbidden, false},
		{"another origin", http.MethodPost, page + "link", "http://127.0.0.1:1", code, http.StatusForbidden, false},
		{"the first use", http.MethodPost, page + "link", local.origin(), code, http.StatusOK, true},
	} {
		got, _, body := ask(t, c.method, c.address, "", http.Header{"Origin": {c.origin}, tunnel.TokenHeader: {c.code}})
		if got != c.want || strings.Contains(body, local.secret) != c.getsLink {
			t.Errorf("%s: got %d and %s", c.reason, got, body)
		}
	}

	again, err := http.NewRequestWithContext(t.Context(), http.MethodPost, page+"link", nil)
	if err != nil {
		t.Fatal(err)
	}
	again.Header = http.Header{"Origin": {local.origin()}, tunnel.TokenHeader: {code}}
	// The server may close before it has answered.
	if response, err := http.DefaultClient.Do(again); err == nil {
		defer response.Body.Close()
		if response.StatusCode != http.StatusForbidden {
			t.Fatalf("the second use got %s", response.Status)
		}
	}
	if err := <-ended; !errors.Is(err, errTicketTaken) {
		t.Errorf("Serve returned %v", err)
	}
}

func TestATicketIsForItsUserAndForAShortTime(t *testing.T) {
	type use struct{ late, stranger, granted, contested bool }
	expires := time.Unix(1000, 0)
	for why, uses := range map[string][]use{
		"used twice":                 {{granted: true}, {contested: true}},
		"too late":                   {{late: true}},
		"from the history, later on": {{granted: true}, {late: true}},
		"a stranger is first":        {{stranger: true}, {}},
		"a stranger is second":       {{granted: true}, {stranger: true}},
	} {
		offered := &ticket{expires: expires}
		for i, u := range uses {
			now := expires
			if u.late {
				now = now.Add(time.Second)
			}
			if granted, contested := offered.redeem(now, u.stranger); granted != u.granted || contested != u.contested {
				t.Errorf("%s, use %d: granted is %t, and contested %t", why, i, granted, contested)
			}
		}
	}
}

func TestASocketOfAnotherUserIsAStrangers(t *testing.T) {
	// The address reads the same in either byte order.
	const sockets = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 7F00007F:0001 7F00007F:1F90 01 00000000:00000000 00:00000000 00000000  1000        0 11
   1: 7F00007F:0002 7F00007F:1F90 01 00000000:00000000 00:00000000 00000000  1001        0 12
   2: 7F00007F:0003 7F00007F:1F90 01 00000000:00000000 00:00000000 00000000     0        0 13
   3: 0000000000000000FFFF00007F00007F:0004 0000000000000000FFFF00007F00007F:1F90 01 00000000:00000000 00:00000000 00000000  1001 0 14
`
	for port, want := range map[uint16]bool{1: false, 2: true, 3: false, 4: true, 5: false} {
		if got := heldByAnother(sockets, netip.AddrPortFrom(netip.MustParseAddr("127.0.0.127"), port), 1000); got != want {
			t.Errorf("port %d: got %t", port, got)
		}
	}
}
