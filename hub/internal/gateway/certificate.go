package gateway

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// authoritySecret holds the gateway's certificate authority. It outlives the hub's pods, so that an Ingress can trust
	// it.
	authoritySecret = "nave-gateway-authority"
	// renewAuthorityBefore is how long before it expires the authority is replaced. It is valid for ten years.
	renewAuthorityBefore = 365 * 24 * time.Hour

	// certificateLife is the lifetime of the serving certificate, which is kept in memory and issued again at each refresh.
	certificateLife = 30 * 24 * time.Hour
	clockTolerance  = time.Hour
)

// certificates gives the gateway's listener its certificate.
type certificates struct {
	// published is the host of the gateway's URL, if it has one.
	published string
	served    atomic.Pointer[tls.Certificate]
}

// secure makes a listener speak TLS. It offers no HTTP/2, which has no WebSockets.
func (c *certificates) secure(listener net.Listener) net.Listener {
	return tls.NewListener(listener, &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			if served := c.served.Load(); served != nil {
				return served, nil
			}
			return nil, errors.New("the gateway has no certificate yet")
		},
	})
}

// refresh issues a new serving certificate, and returns its authority as PEM.
func (c *certificates) refresh(ctx context.Context, reader client.Reader, writer client.Writer, now time.Time) (string, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: authoritySecret}}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("read the gateway's authority: %w", err)
	}
	authority, usable := parseAuthority(secret, now)
	if !usable {
		var err error
		if secret, err = newAuthority(); err != nil {
			return "", err
		}
		if err := kube.Apply(ctx, writer, secret, names.FieldManager); err != nil {
			return "", err
		}
		authority, _ = parseAuthority(secret, now)
	}
	served, err := issue(authority, c.published, now)
	if err != nil {
		return "", fmt.Errorf("issue the gateway's certificate: %w", err)
	}
	c.served.Store(served)
	return string(secret.Data[corev1.TLSCertKey]), nil
}

func parseAuthority(secret *corev1.Secret, now time.Time) (authority tls.Certificate, usable bool) {
	authority, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	return authority, err == nil && authority.Leaf.NotAfter.Sub(now) > renewAuthorityBefore
}

func newAuthority() (*corev1.Secret, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	authority, err := cert.NewSelfSignedCACert(cert.Config{CommonName: authoritySecret, NotBefore: time.Now().Add(-clockTolerance)}, key)
	if err != nil {
		return nil, err
	}
	certificatePEM, certificateErr := cert.EncodeCertificates(authority)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: authoritySecret, Labels: map[string]string{"app.kubernetes.io/name": "nave"}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: certificatePEM, corev1.TLSPrivateKeyKey: keyPEM},
	}, errors.Join(certificateErr, keyErr)
}

// issue makes a certificate for the gateway's Service, and for the published host if there is one.
func issue(authority tls.Certificate, published string, now time.Time) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	service := tunnel.Gateway + "." + names.SystemNamespace + ".svc"
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: service}, DNSNames: []string{service, service + ".cluster.local"},
		NotBefore: now.Add(-clockTolerance), NotAfter: now.Add(certificateLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(published); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else if published != "" {
		template.DNSNames = append(template.DNSNames, published)
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}
