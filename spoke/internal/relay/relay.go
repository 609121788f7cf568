// Package relay keeps the agent's tunnel to the gateway open, and answers the calls that come through it. It acts as the
// tenant of the resource that a call names, and enters that resource's pods only. Calls to the API server go by pkg/access.
package relay

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
	"nave.dev/nave/spoke/internal/lineage"
	"nave.dev/nave/spoke/internal/link"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
	"nave.dev/nave/spoke/internal/workers"
)

const (
	// longestRedial, with its jitter, is within the time for which the gateway lets a call wait for a tunnel.
	longestRedial = 3 * time.Second
	// offRedial is how often to look whether a gateway that is off has been turned on.
	offRedial = 30 * time.Second
)

// Relay serves one spoke.
type Relay struct {
	Tenants tenant.Tenants
	Pods    *pods.Index
	Runner  *local.Runner
	Workers *workers.Registry
	Lineage *lineage.Tracer
	// API is the way to the cluster's API server for users of the hub, and Level is what its owner allows them.
	API   API
	Level access.Level
}

// Run is a link.Task.
func (r Relay) Run(ctx context.Context, hub link.Connection) error {
	var token authenticationv1.TokenRequestStatus
	var backoff pace.Backoff
	var problem link.Problem
	for failures := 0; ; failures++ {
		conn, err := r.dial(ctx, hub, &token)
		delay := min(backoff.Next(), longestRedial)
		if err != nil {
			hub.NoteTunnel(text.Clip(kube.Explain(err), text.MaxMessage))
		}
		switch {
		case err == nil:
			problem.Solved()
			hub.NoteTunnel(enrol.TunnelOpen)
			opened := time.Now()
			r.serve(ctx, conn)
			if time.Since(opened) > longestRedial {
				backoff, delay, failures = pace.Backoff{}, 0, 0
			}
		case errors.Is(err, tunnel.ErrOff):
			delay = min(backoff.Next(), offRedial)
		case failures > 10:
			// The first few failures are not logged, since the hub may only be restarting.
			problem.Log(ctx, "There is no tunnel to the gateway, so logs and terminals are unavailable; work on this cluster goes on", hub.Explain(err))
		}
		if !pace.Sleep(ctx, wait.Jitter(delay, 0.3)) {
			return nil
		}
	}
}

// dial reuses its token until that expires, so that an unreachable gateway costs the hub no writes.
func (r Relay) dial(ctx context.Context, hub link.Connection, token *authenticationv1.TokenRequestStatus) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*tunnel.AliveInterval)
	defer cancel()
	route, err := tunnel.Find(ctx, hub.Config, hub.Client)
	if err != nil {
		return nil, err
	}
	account := client.ObjectKey{Namespace: names.Mailbox(hub.Cluster), Name: hub.Account()}
	if route.FirstVersion() {
		account.Name = enrol.FirstAccount
	}
	if !token.ExpirationTimestamp.After(time.Now()) || enrol.AccountOf(enrol.Token(token.Token)) != account.Name {
		*token, err = tunnel.Mint(ctx, hub.Client, account, tunnel.Gateway, tunnel.UplinkTokenLife)
		if err != nil {
			return nil, err
		}
	}
	conn, err := route.Dial(ctx, tunnel.UplinkPath(hub.Cluster), token.Token)
	if refusal, refused := errors.AsType[*tunnel.RefusedError](err); refused && refusal.Code == http.StatusUnauthorized {
		*token = authenticationv1.TokenRequestStatus{}
	}
	return conn, err
}

// serve returns when the tunnel has closed, and all its calls have ended.
func (r Relay) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	session, err := tunnel.AnsweringEnd(conn)
	if err != nil {
		return
	}
	log.FromContext(ctx).V(1).Info("The tunnel to the gateway is open")
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = session.Close() })
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		calls.Go(func() { r.take(ctx, tunnel.NewConn(stream)) })
	}
}
