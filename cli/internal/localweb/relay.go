package localweb

import (
	"context"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"nave.dev/nave/pkg/tunnel"
)

// Relay accepts a call from the terminal's page, and forwards it to the gateway connection that attach opens.
func Relay(w http.ResponseWriter, r *http.Request, attach func(context.Context, tunnel.Request) (*tunnel.Conn, error)) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{tunnel.Protocol}})
	if err != nil {
		return
	}
	var listening sync.WaitGroup
	defer listening.Wait()
	page := tunnel.NewConn(tunnel.Adapt(socket))
	defer page.Close()
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	context.AfterFunc(ctx, page.Close)
	request, err := page.Request()
	if err != nil {
		return
	}
	gateway, err := attach(ctx, request)
	listening.Go(func() {
		page.Listen(func(frame tunnel.Frame) {
			if gateway != nil {
				_ = gateway.Send(frame)
			}
		}, hangUp)
	})
	outcome := tunnel.Failure(err)
	if err == nil {
		outcome, err = tunnel.Forward(gateway, page)
		if err != nil {
			outcome.Error = "The connection to the gateway was lost"
		}
		gateway.Close()
	}
	page.Finish(outcome, ctx.Done())
}
