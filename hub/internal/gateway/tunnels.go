package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// agentPatience is how long a call waits for a Ready cluster's agent to reconnect, and then to answer.
const agentPatience = 5 * time.Second

// tunnels holds each cluster's latest tunnel.
type tunnels struct {
	clusters client.Reader
	streams  *openLimit

	mu        sync.Mutex
	byCluster map[string]opened
}

// opened is a tunnel, and the ServiceAccount whose token has opened it.
type opened struct {
	session *yamux.Session
	account types.UID
}

func newTunnels(clusters client.Reader) *tunnels {
	return &tunnels{clusters: clusters, streams: newOpenLimit(tunnel.MaxStreams), byCluster: map[string]opened{}}
}

// watch closes the tunnel of a cluster that leaves or loses its ServiceAccount. A token is checked only when a tunnel opens.
func (t *tunnels) watch(ctx context.Context, informers cache.Informers) error {
	_, clustersErr := kube.Watch(ctx, informers, &v1alpha1.SpokeCluster{}, kube.OnChange(func(before, after *v1alpha1.SpokeCluster) {
		if after == nil {
			t.replace(before.Name, opened{})
		}
	}))
	_, accountsErr := kube.Watch(ctx, informers, accountMetadata(), kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		if before == nil || (after != nil && after.UID == before.UID) {
			return
		}
		if cluster, inMailbox := names.ClusterOf(before.Namespace); inMailbox {
			t.revoke(cluster, before.UID)
		}
	}))
	return errors.Join(clustersErr, accountsErr)
}

func (g *gateway) serveTunnel(w http.ResponseWriter, r *http.Request) {
	cluster := r.PathValue("cluster")
	b, allowed := g.authorize(w, r, permit{namespace: names.Mailbox(cluster), accepts: enrol.IsAccount, whose: "an agent", longest: tunnel.UplinkTokenLife})
	if !allowed {
		return
	}
	// The API server accepts a token for some seconds after its ServiceAccount is deleted.
	inFleet := func() bool {
		account := accountMetadata()
		return g.hub.Get(r.Context(), client.ObjectKey{Name: cluster}, &v1alpha1.SpokeCluster{}) == nil &&
			g.hub.Get(r.Context(), client.ObjectKey{Namespace: names.Mailbox(cluster), Name: b.account}, account) == nil && account.UID == b.accountUID
	}
	if !inFleet() {
		http.Error(w, "the cluster is not in the fleet, or has joined again", http.StatusForbidden)
		return
	}
	g.upgrade(w, r, func(conn net.Conn) {
		session, err := tunnel.CallingEnd(conn)
		if err != nil {
			return
		}
		logger := log.FromContext(r.Context()).V(1).WithValues("cluster", cluster)
		logger.Info("A tunnel has opened")
		g.tunnels.replace(cluster, opened{session: session, account: b.accountUID})
		if !inFleet() {
			// It left during the handshake.
			g.tunnels.revoke(cluster, b.accountUID)
		}
		// Agents never open streams, so this returns only when the tunnel breaks or the agent misbehaves.
		_, _ = session.Accept()
		_ = session.Close()
		logger.Info("A tunnel has closed")
	})
}

func (t *tunnels) replace(cluster string, next opened) {
	t.mu.Lock()
	earlier := t.byCluster[cluster].session
	t.byCluster[cluster] = next
	if next.session == nil {
		delete(t.byCluster, cluster)
	}
	t.mu.Unlock()
	if earlier != nil {
		_ = earlier.Close()
	}
}

// revoke closes a cluster's tunnel if this ServiceAccount has opened it.
func (t *tunnels) revoke(cluster string, account types.UID) {
	t.mu.Lock()
	current := t.byCluster[cluster]
	t.mu.Unlock()
	if current.session != nil && current.account == account {
		_ = current.session.Close()
	}
}

// current returns nil if a cluster has no open tunnel.
func (t *tunnels) current(cluster string) *yamux.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if session := t.byCluster[cluster].session; session != nil && !session.IsClosed() {
		return session
	}
	return nil
}

// find returns a cluster's tunnel. If the cluster is Ready but has none, it waits for the agent to reconnect.
func (t *tunnels) find(ctx context.Context, cluster string) (session *yamux.Session, err error) {
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, agentPatience, true, func(ctx context.Context) (bool, error) {
		if session = t.current(cluster); session != nil {
			return true, nil
		}
		var spoke v1alpha1.SpokeCluster
		if t.clusters.Get(ctx, client.ObjectKey{Name: cluster}, &spoke) != nil || !meta.IsStatusConditionTrue(spoke.Status.Conditions, v1alpha1.ConditionReady) {
			return false, errors.New("the cluster is not Ready")
		}
		return false, nil
	})
	if wait.Interrupted(err) {
		err = errors.New("its agent has no tunnel to the gateway")
	}
	return session, err
}

// call sends a request to a cluster's agent, and gives use the connection. The stream is closed when use returns or ctx
// ends.
func (t *tunnels) call(ctx context.Context, cluster string, request tunnel.Request, use func(agent *tunnel.Conn) error) error {
	free := t.streams.take(cluster)
	if free == nil {
		return fmt.Errorf("the cluster has %d calls open, which is the limit", tunnel.MaxStreams)
	}
	defer free()
	agent, err := t.open(ctx, cluster, request)
	if err != nil {
		return err
	}
	defer agent.Close()
	defer context.AfterFunc(ctx, agent.Close)()
	return use(agent)
}

// open returns a new stream of a cluster's tunnel, once the agent has taken the request.
func (t *tunnels) open(ctx context.Context, cluster string, request tunnel.Request) (*tunnel.Conn, error) {
	session, err := t.find(ctx, cluster)
	if err != nil {
		return nil, err
	}
	stream, err := session.Open()
	if err != nil {
		return nil, errTunnelBroke
	}
	agent := tunnel.NewConn(stream)
	defer context.AfterFunc(ctx, agent.Close)()
	if agent.Send(tunnel.Encode(tunnel.Ask, request)) != nil {
		agent.Close()
		return nil, errTunnelBroke
	}
	if _, err := agent.Receive(agentPatience); err != nil {
		agent.Close()
		return nil, errors.New("its agent does not answer")
	}
	return agent, nil
}

var errTunnelBroke = errors.New("the tunnel to its agent broke")
