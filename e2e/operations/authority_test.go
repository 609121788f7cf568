package operations_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
)

// newAuthority returns one that is its own server's certificate, and lasts a week.
func newAuthority(t *testing.T) *tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	rig.Must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = rand.Text()
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	rig.Must(t, err)
	leaf, err := x509.ParseCertificate(der)
	rig.Must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func pemOf(authorities ...*tls.Certificate) string {
	var all enrol.Authorities
	for _, one := range authorities {
		all = append(all, one.Leaf)
	}
	return all.PEM()
}

// front stands for the hub's API server, with a certificate that the test can change.
type front struct {
	*httptest.Server
	certificate atomic.Pointer[tls.Certificate]
}

func newFront(t *testing.T, hub *rest.Config) *front {
	t.Helper()
	target, err := url.Parse(hub.Host)
	rig.Must(t, err)
	proxy, quiet := httputil.NewSingleHostReverseProxy(target), log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(hub))
	rig.Must(t, err)
	f := &front{Server: httptest.NewUnstartedServer(proxy)}
	proxy.ErrorLog, f.Config.ErrorLog = quiet, quiet
	f.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{*f.certificate.Load()}}, nil
	}}
	f.StartTLS()
	t.Cleanup(func() { _ = f.Config.Close() })
	return f
}

// restartWith does what a restart of the API server with another certificate would.
func (f *front) restartWith(certificate *tls.Certificate) {
	f.certificate.Store(certificate)
	f.CloseClientConnections()
}

func (f *front) join(s rig.Scene, authority *tls.Certificate) {
	s.T.Helper()
	file := filepath.Join(s.T.TempDir(), "ca.crt")
	rig.Must(s.T, os.WriteFile(file, []byte(pemOf(authority)), 0o600))
	s.Join(eu, "--hub-url", f.URL, "--hub-ca", file)
}

func TestAgentsFollowAPlannedChangeOfAuthorityAndSayWhatToDoAfterAnAbruptOne(t *testing.T) {
	s := fleet.Scene(t)
	hub, err := fleet.RESTConfig(testbed.Hub)
	rig.Must(t, err)
	publish := func(authorities string) {
		rig.Must(t, fleet.PublishAuthorities(t.Context(), testbed.Hub, []byte(authorities)))
	}
	awaitTrust := func(authorities ...*tls.Certificate) {
		t.Helper()
		rig.Await(s.On(eu).In(names.SystemNamespace), enrol.CredentialSecret, func(secret *corev1.Secret) error {
			return rig.Equal(pemOf(authorities...), string(secret.Data["ca.crt"]))
		})
	}
	old, planned, abrupt, f := newAuthority(t), newAuthority(t), newAuthority(t), newFront(t, hub)
	f.restartWith(old)
	f.join(s, old)
	awaitTrust(old)
	s.Apply(web(flow.On(eu), "a:1"))
	s.AwaitReady("app/shop")
	running := rig.Get[appsv1.Deployment](s.On(eu), "shop-web")

	publish(pemOf(old, planned))
	awaitTrust(old, planned)
	patient(s, "away", "{}", time.Now(), map[string]string{enrol.AnnotationAuthorities: enrol.Authorities{old.Leaf}.Fingerprints()[0]})
	awaitFindings(s, "authorities Warning AuthorityExpiring", "authorities Warning AuthorityPending away\n")
	s.Nave("leave", "away")
	// An authority that is withdrawn too early is kept for as long as the hub needs it.
	publish(pemOf(planned))
	awaitLog(s, eu, "try the authorities that the hub now publishes")
	awaitTrust(old, planned)
	f.restartWith(planned)
	awaitTrust(planned)
	s.AwaitHeartbeats(eu, 2)

	publish(string(hub.CAData))
	f.restartWith(abrupt)
	awaitLog(s, eu, "if the hub has a new authority, run `nave join "+eu+"` again")
	awaitFindings(s, "heartbeats Broken Silent "+eu, "authorities Warning AuthorityUnknown "+eu)
	s.Join(eu)
	s.AwaitCluster(eu, metav1.ConditionTrue)
	s.AwaitReady("app/shop")
	s.On(eu).Untouched(running)
}

func awaitLog(s rig.Scene, cluster, phrase string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		content, err := os.ReadFile(fleet.LogFile(cluster))
		return rig.Expect(err == nil && bytes.Contains(content, []byte(phrase)), "the log of %s lacks %q", cluster, phrase)
	})
}
