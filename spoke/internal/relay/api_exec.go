package relay

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/tenant"
)

// isKubectlsExec reports whether a request runs a command over the WebSocket protocol that the API server translates.
func isKubectlsExec(r *http.Request, asked access.Request) bool {
	return asked.Enters() && asked.Subresource == "exec" && wsstream.IsWebSocketRequestWithStreamCloseProtocol(r)
}

// serveExec runs such a command as `nave exec` does. Passed on to the API server, it could lose the end of its output and still
// exit with 0: see tenant.Tenants.Exec.
func (c *call) serveExec(w http.ResponseWriter, r *http.Request, asked access.Request) {
	query := r.URL.Query()
	wants := func(option string) bool {
		wanted, _ := strconv.ParseBool(query.Get(option))
		return wanted
	}
	channels := []wsstream.ChannelType{
		protocols.StreamStdIn: wsstream.IgnoreChannel, protocols.StreamStdOut: wsstream.WriteChannel, protocols.StreamStdErr: wsstream.WriteChannel,
		protocols.StreamErr: wsstream.WriteChannel, protocols.StreamResize: wsstream.ReadChannel,
	}
	if wants("stdin") {
		channels[protocols.StreamStdIn] = wsstream.ReadChannel
	}
	// The library would log each caller that hangs up.
	ctx, hangUp := context.WithCancel(logr.NewContext(r.Context(), logr.Discard()))
	defer hangUp()
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{protocols.StreamProtocolV5Name: {Binary: true, Channels: channels}})
	_, opened, err := conn.Open(w, r.WithContext(ctx))
	if err != nil {
		return
	}
	defer conn.Close()

	sizes := newInput(tunnel.Request{})
	defer sizes.close()
	go func() {
		// This channel ends with the connection.
		defer hangUp()
		for decoder, size := json.NewDecoder(opened[protocols.StreamResize]), (tunnel.Size{}); decoder.Decode(&size) == nil; {
			sizes.resize(size)
		}
	}()
	streams := remotecommand.StreamOptions{Tty: wants("tty")}
	if wants("stdin") {
		streams.Stdin = opened[protocols.StreamStdIn]
	}
	if wants("stdout") {
		streams.Stdout = opened[protocols.StreamStdOut]
	}
	if streams.Tty {
		streams.TerminalSizeQueue = sizes
	} else if wants("stderr") {
		streams.Stderr = opened[protocols.StreamStdErr]
	}
	in := tenant.Container{Tenant: c.Caller.Namespace, Namespace: asked.Namespace, Pod: asked.Name, Name: query.Get("container")}
	_, _ = opened[protocols.StreamErr].Write(text.JSON(statusOf(c.Tenants.Exec(ctx, in, query[corev1.ExecCommandParam], streams))))
}

// statusOf says how a command has ended, as a container runtime does.
func statusOf(err error) metav1.Status {
	if err == nil {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	status := metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	if exit, exited := errors.AsType[exec.CodeExitError](err); exited {
		status.Reason = protocols.NonZeroExitCodeReason
		status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: protocols.ExitCodeCauseType, Message: strconv.Itoa(exit.Code)}}}
	}
	return status
}
