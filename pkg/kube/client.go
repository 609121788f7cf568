// Package kube has what the hub, the agent and the CLI share for talking to a Kubernetes API server: clients, plain wording of its
// errors, and reading one's own writes past a stale cache.
package kube

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

// Scheme knows Kubernetes' own kinds, CustomResourceDefinitions, ServiceExports and ServiceImports, and nave's kinds.
var Scheme = newScheme()

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	utilruntime.Must(mcs.Install(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

// Tune returns a copy of config that names the program and has no rate limit of its own: the server's priority and
// fairness protects it better.
func Tune(config *rest.Config, program string) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.UserAgent = program + "/" + names.Version
	return config
}

// ClusterID returns what tells a cluster from every other: the UID of its kube-system namespace.
func ClusterID(ctx context.Context, cluster client.Reader) (string, error) {
	var namespace corev1.Namespace
	if err := cluster.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &namespace); err != nil {
		return "", fmt.Errorf("identify the cluster: %w", err)
	}
	return string(namespace.UID), nil
}

// Intercept passes each request of config's clients to handle, which may send it on with next.
func Intercept(config *rest.Config, handle func(request *http.Request, next http.RoundTripper) (*http.Response, error)) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &interceptor{handle: handle, next: next} })
}

type interceptor struct {
	handle func(*http.Request, http.RoundTripper) (*http.Response, error)
	next   http.RoundTripper
}

func (t *interceptor) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.handle(request, t.next)
}

// WrappedRoundTripper lets client-go find the TLS settings and idle connections underneath.
func (t *interceptor) WrappedRoundTripper() http.RoundTripper {
	return t.next
}
