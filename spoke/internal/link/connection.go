package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
)

// requestTimeout bounds an exchange with the hub, so that a dead connection holds nothing up for long.
const requestTimeout = 15 * time.Second

// Connection is how to reach the hub under one enrolment.
type Connection struct {
	// Cluster is this cluster's name in the fleet.
	Cluster string

	// Config follows renewals of the token by itself. Copy it before changing it.
	Config *rest.Config

	// ClusterID and Enrolment say, in a heartbeat, who is calling.
	ClusterID, Enrolment string

	// Client knows only the kinds that an agent may touch. It needs no discovery, which cannot be cancelled.
	Client client.Client

	// held is the latest credential, and tunnel the latest state of the tunnel.
	held   *atomic.Pointer[enrol.Credential]
	tunnel *atomic.Pointer[string]
}

func (l *Link) connect(enrolment enrol.Enrolment) (Connection, error) {
	c := Connection{
		Cluster:   enrolment.Cluster,
		ClusterID: l.clusterID,
		Enrolment: enrolment.ID,
		held:      &atomic.Pointer[enrol.Credential]{},
		tunnel:    &atomic.Pointer[string]{},
	}
	c.held.Store(&enrol.Credential{Enrolment: enrolment})
	c.NoteTunnel("")
	c.Config = kube.Tune(&rest.Config{
		Host:            enrolment.Hub.URL,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(enrolment.Hub.CA), ServerName: enrolment.Hub.ServerName},
	}, "nave-spoke")
	kube.Intercept(c.Config, c.authenticate)
	c.Config.Wrap(l.termTransport)

	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("SpokeCluster"), meta.RESTScopeRoot)
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ServiceAccount"), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind("Assignment"), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind("ServiceLink"), meta.RESTScopeNamespace)
	mapper.AddSpecific(v1alpha1.GroupVersion.WithKind("ServiceIndex"), v1alpha1.GroupVersion.WithResource("serviceindexes"),
		v1alpha1.GroupVersion.WithResource("serviceindex"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta.RESTScopeNamespace)
	var err error
	c.Client, err = client.New(c.Config, client.Options{Scheme: kube.Scheme, Mapper: mapper})
	if err != nil {
		return Connection{}, fmt.Errorf("the hub's URL or authority is unusable: %w", err)
	}
	return c, nil
}

// authenticate adds the latest token to a request, unless that follows a redirect, which may lead anywhere.
func (c Connection) authenticate(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if request.Response == nil {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+string(c.held.Load().Token))
	}
	return next.RoundTrip(request)
}

// present calls use with the agent's token, and again with the spare token if the hub no longer accepts the first.
func (l *Link) present(held enrol.Credential, use func(Connection) error) error {
	hub, err := l.connect(held.Enrolment)
	if err != nil {
		return err
	}
	if err := use(hub); !apierrors.IsUnauthorized(err) || held.Spare == "" {
		return err
	}
	held.Token, held.Spare = held.Spare, ""
	return l.present(held, use)
}

// try fails unless the hub can be reached with a credential's address, authorities and tokens.
func (l *Link) try(ctx context.Context, held enrol.Credential) error {
	return l.present(held, func(hub Connection) error {
		_, err := hub.SpokeCluster(ctx)
		return err
	})
}

// Account is the ServiceAccount in the mailbox that the agent acts as.
func (c Connection) Account() string {
	return enrol.AccountOf(c.held.Load().Token)
}

// NoteTunnel sets what the next heartbeats say of the tunnel.
func (c Connection) NoteTunnel(state string) {
	c.tunnel.Store(&state)
}

// Notes returns the annotations that describe the connection in a heartbeat.
func (c Connection) Notes() map[string]string {
	held := c.held.Load()
	return map[string]string{
		enrol.AnnotationAccount:     c.Account(),
		enrol.AnnotationSpare:       spareNote(*held),
		enrol.AnnotationClusterID:   c.ClusterID,
		enrol.AnnotationEnrolment:   c.Enrolment,
		enrol.AnnotationExpires:     held.Expires.UTC().Format(time.RFC3339),
		enrol.AnnotationRenewAfter:  held.RenewAfter.UTC().Format(time.RFC3339),
		enrol.AnnotationAuthorities: strings.Join(enrol.ParseAuthorities(held.Hub.CA).Fingerprints(), ","),
		enrol.AnnotationTunnel:      *c.tunnel.Load(),
	}
}

// UpdateStatus edits the agent's fields of its SpokeCluster's status, and writes those that changed, if any did.
func (c Connection) UpdateStatus(ctx context.Context, edit func(*v1alpha1.SpokeClusterStatus)) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	cluster, err := c.SpokeCluster(ctx)
	if err != nil {
		return err
	}
	if err := enrol.CheckName(cluster, c.ClusterID); err != nil {
		return err
	}
	before := cluster.DeepCopy()
	// The ID is missing from a SpokeCluster that was restored without its status.
	cluster.Status.ClusterID = c.ClusterID
	edit(&cluster.Status)
	if equality.Semantic.DeepEqual(before.Status, cluster.Status) {
		return nil
	}
	if err := c.Client.Status().Patch(ctx, cluster, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("write the status of SpokeCluster %s: %w", c.Cluster, err)
	}
	return nil
}

// SpokeCluster reads the agent's own SpokeCluster from the hub.
func (c Connection) SpokeCluster(ctx context.Context) (*v1alpha1.SpokeCluster, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: c.Cluster}, cluster); err != nil {
		return nil, fmt.Errorf("read SpokeCluster %s: %w", c.Cluster, err)
	}
	return cluster, nil
}

// Explain rewrites an error from the hub for a person, and adds what to do if the hub refuses the agent.
func (c Connection) Explain(err error) error {
	return explain(c.Cluster, err)
}

func explain(cluster string, err error) error {
	if kube.Refused(err) {
		return fmt.Errorf("the hub refuses this agent's token (%w); unless the cluster has left, run `nave join %s` again", err, cluster)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s; if the hub has a new authority, run `nave join %s` again", kube.Explain(err), cluster)
	}
	return errors.New(kube.Explain(err))
}
