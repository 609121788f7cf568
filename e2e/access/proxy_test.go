package access_test

import (
	"context"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

func TestJoinRefusesAnAddressThatTakesNoServiceAccountsToken(t *testing.T) {
	s := fleet.Scene(t)
	target, err := url.Parse(hubConfig(s).Host)
	rig.Must(t, err)
	asAdmin := httputil.NewSingleHostReverseProxy(target)
	asAdmin.Transport, err = rest.TransportFor(hubConfig(s))
	rig.Must(t, err)
	for name, handler := range map[string]http.HandlerFunc{
		"its own tokens only": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "must authenticate", http.StatusUnauthorized)
		},
		"a login page":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"a page for anything": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"its own identity": func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Authorization")
			asAdmin.ServeHTTP(w, r)
		},
	} {
		front, authority := httptest.NewTLSServer(handler), filepath.Join(t.TempDir(), "ca.crt")
		rig.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
		printed, err := s.TryNave("", "join", "fronted", "--print", "--no-deploy", "--hub-url", front.URL, "--hub-ca", authority)
		_, untrusted := s.TryNave("", "join", "fronted", "--print", "--no-deploy", "--hub-url", front.URL)
		front.Close()
		rig.Must(t, rig.Fails(untrusted, "would not trust", "--hub-ca"))
		if err := rig.Fails(err, front.URL+" does not take a token", "Rancher or Teleport", "--hub-url"); err != nil || printed != "" {
			t.Errorf("a proxy with %s: %v", name, err)
		}
	}
	rig.Must(t, s.In("").Absent("fronted", &v1alpha1.SpokeCluster{}))
}

func TestAnAgentAndItsTunnelWorkBehindHTTPSProxy(t *testing.T) {
	s := withWork(t)
	notice := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: tunnel.Gateway}}
	publish := func(address string) { s.Patch(notice, `{"data":{"url":"`+address+`"}}`) }
	published := findGateway(s).Published
	hub, err := url.Parse(hubConfig(s).Host)
	rig.Must(t, err)

	// Only the proxy knows these two names.
	hubName, gatewayName := net.JoinHostPort("hub.test", hub.Port()), net.JoinHostPort("nave-gateway.nave-system.svc", gatewayPort)
	proxy := rig.NewProxy(t, hubName, gatewayName)
	kubeconfig, err := clientcmd.LoadFromFile(fleet.Kubeconfig(testbed.Hub))
	rig.Must(t, err)
	for _, cluster := range kubeconfig.Clusters {
		cluster.Server, cluster.TLSServerName = "https://"+hubName, "localhost"
	}
	file := filepath.Join(t.TempDir(), "kubeconfig")
	rig.Must(t, clientcmd.WriteToFile(*kubeconfig, file))

	t.Cleanup(func() {
		rig.Must(t, fleet.Start(context.WithoutCancel(t.Context()), spoke))
	})
	for variable, value := range map[string]string{"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(variable, value)
	}
	rig.Must(t, fleet.Stop(t.Context(), spoke))
	s.Join(spoke, "--kubeconfig", file)
	publish("https://" + gatewayName)
	s.AwaitCluster(spoke, metav1.ConditionUnknown)
	rig.Must(t, fleet.Start(t.Context(), spoke))
	s.AwaitCluster(spoke, metav1.ConditionTrue)
	awaitPods(s)
	rig.Must(t, rig.Equal("https://"+hubName, stored(s).Hub.URL))

	publish(published)
	s.Join(spoke)
	rig.Eventually(t, func() error { return rig.Equal(hub.String(), stored(s).Hub.URL) })
	rig.Must(t, fleet.Stop(t.Context(), spoke))
}
