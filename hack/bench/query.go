package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

const (
	queriedClusters = 100
	podsOfCluster   = 20
	queries         = 10
)

// query times `nave get pods`. The simulated agents keep real tunnels open, and pass each request on to the hub's own API server,
// which so does the work of a hundred.
func query(ctx context.Context, set settings) error {
	set.clusters = queriedClusters
	return onLarge(ctx, set, func(l *large) []step {
		l.tunnels = true
		return []step{l.enrol, l.getPods}
	})
}

func (l *large) getPods(ctx context.Context) error {
	err := each(ctx, podsOfCluster, func(i int) error {
		return until(ctx, func() error {
			return l.hub().Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: fmt.Sprint("web-", i)},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web:1"}}},
			})
		})
	})
	if err != nil {
		return err
	}
	var times, untilRows []time.Duration
	for range queries {
		_, took, err := l.timeGet(ctx, l.size)
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	row(fmt.Sprintf("`nave get pods`, %d rows, of %d runs", l.size*podsOfCluster, queries), "2 s", "%s at the median, %s at worst", rounded(quantile(times, 0.5)), rounded(quantile(times, 1)))

	l.hung.Store(new(simulated(0)))
	times = nil
	for range queries {
		lastRow, took, err := l.timeGet(ctx, l.size-1)
		if err != nil {
			return err
		}
		untilRows, times = append(untilRows, lastRow), append(times, took)
	}
	row("The same while one agent hangs: until the others' last row", "2 s", "%s at the median, %s at worst", rounded(quantile(untilRows, 0.5)), rounded(quantile(untilRows, 1)))
	row("And until the command has named that cluster", "", "%s at the median", rounded(quantile(times, 0.5)))
	return nil
}

// timeGet runs the command, which has to print the pods of some number of clusters, and to name the one that is left, if any.
func (l *large) timeGet(ctx context.Context, answering int) (lastRow, took time.Duration, _ error) {
	var complaints bytes.Buffer
	command, began := l.Nave(ctx, "get", "pods", "-n", tenant, "--no-headers"), time.Now()
	command.Stderr = &complaints
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return 0, 0, err
	}
	rows := 0
	for lines := bufio.NewScanner(out); lines.Scan(); rows++ {
		lastRow = time.Since(began)
	}
	err = command.Wait()
	if complete := answering == l.size; rows != answering*podsOfCluster || (err == nil) != complete || strings.Contains(complaints.String(), simulated(0)) == complete {
		return 0, 0, errors.Join(fmt.Errorf("nave get printed %d rows, and: %s", rows, &complaints), err)
	}
	return lastRow, time.Since(began), nil
}

// openTunnel connects a simulated agent to the gateway until ctx ends.
func (s *stage) openTunnel(ctx context.Context, a agent) error {
	admin, err := s.RESTConfig(testbed.Hub)
	if err != nil {
		return err
	}
	admin.QPS = -1
	server, _, urlErr := rest.DefaultServerUrlFor(admin)
	transport, transportErr := rest.TransportFor(admin)
	route, routeErr := tunnel.Find(ctx, admin, s.hub())
	token, tokenErr := tunnel.Mint(ctx, s.hub(), client.ObjectKey{Namespace: names.Mailbox(a.name), Name: a.account}, tunnel.Gateway, tunnel.UplinkTokenLife)
	if err := errors.Join(urlErr, transportErr, routeErr, tokenErr); err != nil {
		return err
	}
	conn, err := route.Dial(ctx, tunnel.UplinkPath(a.name), token.Token)
	if err != nil {
		return err
	}
	session, err := tunnel.AnsweringEnd(conn)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = session.Close() })
	api := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: tunnel.Quiet(), Handler: tunnel.Proxy(transport,
		func(p *httputil.ProxyRequest) { p.SetURL(server) },
		func(w http.ResponseWriter, err error) { http.Error(w, err.Error(), http.StatusBadGateway) })}
	s.background.Go(func() {
		_ = api.Serve(calls{Session: session, hangs: func() bool { return s.hung.Load() != nil && *s.hung.Load() == a.name }})
	})
	return nil
}

// calls is a listener of the calls that come through a tunnel, each from where its HTTP starts.
type calls struct {
	*yamux.Session
	hangs func() bool
}

func (c calls) Accept() (net.Conn, error) {
	for {
		stream, err := c.Session.Accept()
		if err != nil {
			return nil, net.ErrClosed
		}
		call := tunnel.NewConn(stream)
		if _, err := call.Request(); err == nil && !c.hangs() && call.Send(tunnel.Frame{Kind: tunnel.Alive}) == nil && call.Send(tunnel.Frame{Kind: tunnel.Opened}) == nil {
			return call.Raw(), nil
		}
	}
}
