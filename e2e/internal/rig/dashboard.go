package rig

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"nave.dev/nave/pkg/tunnel"
)

// Dashboard is a running `nave ui`, called as its page would.
type Dashboard struct {
	*Command
	Origin string
	Header http.Header
	t      testing.TB
}

// StartDashboard runs `nave ui` with further arguments.
func (s Scene) StartDashboard(args ...string) Dashboard {
	s.T.Helper()
	ui := s.StartNave(append([]string{"ui"}, args...)...)
	origin, token, _ := strings.Cut(ui.AwaitLine("http://"), "/#token=")
	return Dashboard{Command: ui, Origin: origin, Header: http.Header{"Origin": {origin}, tunnel.TokenHeader: {token}}, t: s.T}
}

// Call returns the status code and the body.
func (d Dashboard) Call(method, path, body string) string {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.Origin+path, strings.NewReader(body))
	Must(d.t, err)
	request.Header = d.Header
	response, err := http.DefaultClient.Do(request)
	Must(d.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	Must(d.t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}
