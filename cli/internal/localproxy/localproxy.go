// Package localproxy serves the spokes' APIs on loopback, for kubectl and every other program that reads a kubeconfig.
package localproxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"path"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"nave.dev/nave/cli/internal/spokeapi"
	"nave.dev/nave/pkg/access"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

const loopback = "127.0.0.1"

// Unchosen names a context that only refuses. With no current context at all, kubectl would try localhost:8080 or, in a pod, the
// pod's own cluster. No cluster can have this name.
const Unchosen = "no_cluster_chosen"

// Proxy acts with the user's rights for whoever has its secret. Other users of the machine, and web pages, can reach its port.
type Proxy struct {
	spokes    *spokeapi.Client
	listener  net.Listener
	secret    string
	authority []byte
}

// Listen opens a free port, with a new certificate and a new secret.
func Listen(ctx context.Context, spokes *spokeapi.Client) (*Proxy, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, fmt.Errorf("open a local port: %w", err)
	}
	secured := tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
	return &Proxy{spokes: spokes, listener: secured, secret: rand.Text(), authority: chain}, nil
}

// Kubeconfig has a context for each cluster, named after it. current may be Unchosen.
func (p *Proxy) Kubeconfig(clusters []string, current, namespace string) clientcmdapi.Config {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = current
	for _, cluster := range append([]string{current}, clusters...) {
		// kubectl keeps a cache for each server's URL, so the URL names the cluster. `kubectl get --raw` drops the URL's path, so
		// the token names the cluster too.
		server := "https://" + p.listener.Addr().String() + path.Join(tunnel.ClustersPath, cluster)
		config.Clusters[cluster] = &clientcmdapi.Cluster{Server: server, CertificateAuthorityData: p.authority}
		config.AuthInfos[cluster] = &clientcmdapi.AuthInfo{Token: p.secret + "." + cluster}
		config.Contexts[cluster] = &clientcmdapi.Context{Cluster: cluster, AuthInfo: cluster, Namespace: namespace}
	}
	return *config
}

// Serve returns nil when ctx ends.
func (p *Proxy) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), ErrorLog: tunnel.Quiet(), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(p.listener); ctx.Err() == nil {
		return fmt.Errorf("serve %s: %w", p.listener.Addr(), err)
	}
	return nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	secret, cluster, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), ".")
	if subtle.ConstantTimeCompare([]byte(secret), []byte(p.secret)) != 1 {
		access.Refuse(w, http.StatusUnauthorized, "use the kubeconfig that `nave proxy` has written")
		return
	}
	if inPath, rest, found := tunnel.CutCluster(r); found {
		cluster, r = inPath, rest
	}
	// client-go drops the message of a refusal of discovery, which is any client's first request. It does print warnings.
	warn := func(header http.Header, message string) {
		if warning, err := utilnet.NewWarningHeader(299, "-", text.Escape(message)); err == nil && access.Parse(r).Resource == "" {
			header.Add("Warning", warning)
		}
	}
	refuse := func(w http.ResponseWriter, err error) {
		code := http.StatusServiceUnavailable
		if errors.Is(err, spokeapi.ErrNoRole) || cluster == Unchosen {
			code = http.StatusForbidden
		}
		warn(w.Header(), kube.Explain(err))
		access.Refuse(w, code, "%s", kube.Explain(err))
	}
	if cluster == Unchosen {
		refuse(w, errors.New("no cluster is chosen; pass --cluster to `nave proxy --admin`, or name a cluster's context to this program"))
		return
	}
	proxy := tunnel.Proxy(p.spokes, func(request *httputil.ProxyRequest) {
		target := spokeapi.Origin
		target.Path = tunnel.ClustersPath + "/" + cluster
		request.SetURL(&target)
		request.Out.Header.Del("Authorization")
	}, refuse)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if refusal := access.Refusal(answer); refusal != nil {
			warn(answer.Header, refusal.Error())
		}
		return nil
	}
	proxy.ServeHTTP(w, r)
}
