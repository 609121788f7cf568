package localweb

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"nave.dev/nave/pkg/ui"
)

// ticketLife leaves time for a browser to start on a slow machine.
const ticketLife = 2 * time.Minute

var errTicketTaken = errors.New("the address that nave gave the browser was opened twice, so another user of this machine may have " +
	"had the link; run the command again")

// ticket can be exchanged for a link once.
type ticket struct {
	expires time.Time

	mu             sync.Mutex
	spent, granted bool
}

// redeem grants the link to the first caller. contested means that an earlier caller got the link, and may have been an
// impostor. Another user's attempt uses the ticket up, but is never contested, so it cannot end the user's command.
func (t *ticket) redeem(now time.Time, byStranger bool) (granted, contested bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := !t.spent
	t.spent = true
	if byStranger || now.After(t.expires) {
		return false, false
	}
	t.granted = t.granted || first
	return first, !first && t.granted
}

// OfferOnce returns an address that leads to the link only once. Unlike the link, it is safe on a command line, which every
// user of the machine can read. A sandboxed browser could not read the link from a file, and a cookie would be sent to
// every other local port. Call OfferOnce at most once, before Serve.
func (s *Server) OfferOnce(link string, clock clock.PassiveClock) string {
	code, offered := rand.Text(), &ticket{expires: clock.Now().Add(ticketLife)}
	s.mux.Handle("GET "+ui.OpenPath, ui.Open())
	s.mux.HandleFunc("POST "+ui.OpenPath+"link", func(w http.ResponseWriter, r *http.Request) {
		granted, contested := false, false
		if s.admits(r, code) {
			granted, contested = offered.redeem(clock.Now(), byStranger(r))
		}
		switch {
		case granted:
			_, _ = io.WriteString(w, link)
		case contested:
			s.stop(errTicketTaken)
			fallthrough
		default:
			http.Error(w, "open the link that nave printed", http.StatusForbidden)
		}
	})
	// The code is in the fragment, so an opener that first fetches the address to learn its type does not use the code up.
	return s.origin() + ui.OpenPath + "#" + code
}
