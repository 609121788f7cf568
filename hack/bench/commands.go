package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// commands times what people do on a full hub.
func (l *large) commands(ctx context.Context) error {
	edited, _ := l.app("base", 0, l.width).(*v1alpha1.App)
	edited.Spec.Components[0].Template.Spec.Containers[0].Image = "web:2"
	manifest, err := kube.Manifest(edited)
	if err != nil {
		return err
	}
	for _, command := range []struct {
		args, prints string
		exitCode     int
	}{
		{"status -A", edited.Name, 0},
		{"status app/base-0 -n " + tenant, edited.Name, 0},
		{"plan -f -", "web:2", 1},
	} {
		progress("nave %s", command.args)
		run, began := l.Nave(ctx, strings.Fields(command.args)...), time.Now()
		run.Stdin = bytes.NewReader(text.JSON(manifest))
		out, err := run.CombinedOutput()
		if run.ProcessState.ExitCode() != command.exitCode || !bytes.Contains(out, []byte(command.prints)) {
			return errors.Join(fmt.Errorf("nave %s printed: %s", command.args, text.Clip(string(out), 1000)), err)
		}
		row("`nave "+command.args+"`", "usable", "%s", rounded(time.Since(began)))
	}
	return nil
}

// dashboard times `nave ui -A` from its start, with a WebSocket that stands in for the page.
func (l *large) dashboard(ctx context.Context) error {
	progress("nave ui")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	command, began := l.Nave(ctx, "ui", "-A", "--no-browser"), time.Now()
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	defer func() { stop(); _ = command.Wait() }()
	link, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return fmt.Errorf("nave ui printed no link: %w", err)
	}
	origin, token, _ := strings.Cut(strings.TrimSpace(link[max(strings.Index(link, "http://"), 0):]), "/#token=")
	page, _, err := websocket.Dial(ctx, origin+"/api/updates", &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
		HTTPHeader: http.Header{"Origin": {origin}}, Subprotocols: []string{tunnel.Protocol, tunnel.TokenProtocol + token},
	})
	if err != nil {
		return err
	}
	defer func() { _ = page.CloseNow() }()
	page.SetReadLimit(-1)
	var shown time.Duration
	for shares := map[string]bool{}; shown == 0 || len(shares) < l.size*int(l.width); {
		var update struct {
			Link   map[string]struct{ Loading bool }
			Shares map[string]json.RawMessage
		}
		if err := wsjson.Read(ctx, page, &update); err != nil {
			return err
		}
		if link, sent := update.Link["hub"]; sent && !link.Loading && shown == 0 {
			shown = time.Since(began)
		}
		for key := range update.Shares {
			shares[key] = true
		}
	}
	_, status, err := inspect(command.Process.Pid, nil)
	row("`nave ui -A`, until a page has every cluster and resource, and until it has every share", "usable", "%s and %s; %d MiB",
		rounded(shown), rounded(time.Since(began)), status.VmRSS/mebibyte)
	return err
}
