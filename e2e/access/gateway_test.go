package access_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func findGateway(s rig.Scene) tunnel.Route {
	s.T.Helper()
	route, err := tunnel.Find(s.T.Context(), hubConfig(s), s.Client())
	rig.Must(s.T, err)
	return route
}

func mint(s rig.Scene, account string, life time.Duration) string {
	s.T.Helper()
	granted, err := tunnel.Mint(s.T.Context(), s.Client(), client.ObjectKey{Namespace: s.Namespace, Name: account}, tunnel.Gateway, life)
	rig.Must(s.T, err)
	return granted.Token
}

// handshake connects as an Ingress would that has been told to trust an authority.
func handshake(s rig.Scene, authority string) error {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(authority))
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: trusted, ServerName: "nave-gateway.nave-system.svc"}}
	conn, err := dialer.DialContext(s.T.Context(), "tcp", "127.0.0.1:"+gatewayPort)
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestTheGatewayServesOnlyTLSUnderAnAuthorityThatOutlastsTheHub(t *testing.T) {
	s := withWork(t)
	route := findGateway(s)
	first := route.Authority
	route.Published = "http://127.0.0.1:" + gatewayPort
	rig.Must(t, handshake(s, first), rig.Equal(http.StatusBadRequest, status(t.Context(), route, tunnel.CallPath(s.Namespace, tunnel.Pods), "")))

	start := s.Stop(testbed.Hub)
	awaitDoctor(s, "gateway     Broken", "allow TCP "+gatewayPort+" from the hub's control plane", "security group", "--allow tcp:"+gatewayPort)
	start()
	awaitPods(s)
	rig.Must(t, handshake(s, first))

	s.In(names.SystemNamespace).Kubectl("delete", "secret", "nave-gateway-authority")
	s.Stop(testbed.Hub)()
	awaitPods(s)
	rig.Must(t, rig.Fails(handshake(s, first), "unknown authority"), handshake(s, findGateway(s).Authority))
}

func TestOnlyServiceAccountsReachTheGatewayAndAViewerComesAsOne(t *testing.T) {
	s := withWork(t)
	for _, subject := range rig.Get[rbacv1.RoleBinding](s.In(names.SystemNamespace), "nave-gateway-caller").Subjects {
		rig.Must(t, rig.Equal("system:serviceaccounts", subject.Name))
	}
	s.Kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
	awaitPods(s, "--as=viewer")
	rig.Must(t, rig.Mentions(s.Nave("version", "--as=viewer"), "Hub "))

	ask := func(user, service string) error {
		_, err := s.TryKubectl("", "get", "--as="+user, "--raw", "/api/v1/namespaces/nave-system/services/"+service+"/proxy/v1/tunnels/none")
		return err
	}
	account := "system:serviceaccount:" + s.Namespace + ":" + tunnel.ViewAccount
	// This hub runs outside its cluster, so a request that is allowed finds no Service.
	rig.Must(t, rig.Fails(ask("viewer", "https:nave-gateway:https"), "Forbidden"), rig.Fails(ask(account, "nave-gateway"), "Forbidden"),
		rig.Fails(ask(account, "https:nave-gateway:https"), "NotFound"))
}

func TestTheGatewayRefusesAUsersTokenThatLivesLongerThanTenMinutes(t *testing.T) {
	s := withWork(t)
	path := tunnel.CallPath(s.Namespace, tunnel.Pods)
	rig.Must(t, rig.Equal(http.StatusSwitchingProtocols, knock(s, path, mint(s, tunnel.ViewAccount, 10*time.Minute))),
		rig.Equal(http.StatusUnauthorized, knock(s, path, mint(s, tunnel.ViewAccount, 11*time.Minute))),
		rig.Equal(http.StatusUnauthorized, knock(s, path, mint(s, tunnel.ExecAccount, 24*time.Hour))))
}

func TestOneCallerCannotUseUpAnothersRate(t *testing.T) {
	s := withWork(t)
	rig.Await[corev1.ServiceAccount](s, tunnel.ExecAccount)
	route, path, victim := findGateway(s), tunnel.CallPath(s.Namespace, tunnel.Pods), mint(s, tunnel.ExecAccount, 0)
	greedy := mint(s, tunnel.ViewAccount, 0)
	forged := victim[:strings.LastIndex(victim, ".")] + greedy[strings.LastIndex(greedy, "."):]
	for name, token := range map[string]string{"another caller's token": greedy, "a forgery of the caller's own": forged} {
		flood(t, route, path, token, func() {
			for range 20 {
				rig.Must(t, rig.Expect(status(t.Context(), route, path, victim) == http.StatusSwitchingProtocols, "%s has shut the caller out", name))
			}
		})
	}
}

// flood calls the gateway until that answers 429, and goes on for as long as meanwhile runs. It keeps its connections, since
// handshakes would slow it.
func flood(t *testing.T, route tunnel.Route, path, token string, meanwhile func()) {
	t.Helper()
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(route.Authority))
	caller := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, MaxIdleConnsPerHost: 8}}
	defer caller.CloseIdleConnections()
	var limited, done atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer done.Store(true)
	for range 8 {
		callers.Go(func() {
			for i := 0; i < 100_000 && !done.Load(); i++ {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, route.Published+path, nil)
				request.Header.Set(tunnel.TokenHeader, token)
				if response, err := caller.Do(request); err == nil {
					limited.CompareAndSwap(false, response.StatusCode == http.StatusTooManyRequests)
					_ = response.Body.Close()
				}
			}
		})
	}
	rig.Eventually(t, func() error { return rig.Expect(limited.Load(), "the flood is not limited") })
	meanwhile()
}
