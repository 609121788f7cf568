// Package doctor examines a hub, and through their heartbeats its agents. It writes nothing, and makes as many requests
// for a thousand clusters as for one.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// Advice that several findings share.
const (
	runInit   = "run `nave init`"
	joinAgain = "run `nave join NAME` again"
	agentsLog = "read `kubectl -n nave-system logs deploy/nave-spoke` on the cluster"
)

type examination struct {
	hub client.Client
	now time.Time
	// shipped is what this version of nave would install.
	shipped install.Manifests

	// Several checks need each of these, so each is read only once.
	clusters   func() ([]v1alpha1.SpokeCluster, error)
	heartbeats func() (map[string]*coordinationv1.Lease, error)
	route      func() (tunnel.Route, error)
	gateway    func() error
	mailboxes  func() (enrol.Survey, error)
}

// Examine runs every check, even if some find problems. It fails only if the hub stopped answering.
func Examine(ctx context.Context, hub *hubclient.Hub, now time.Time) (Report, error) {
	e := &examination{hub: hub, now: now, shipped: install.Hub("")}
	e.clusters = sync.OnceValues(func() ([]v1alpha1.SpokeCluster, error) { return listClusters(ctx, hub) })
	e.heartbeats = sync.OnceValues(func() (map[string]*coordinationv1.Lease, error) { return e.listHeartbeats(ctx) })
	e.route = sync.OnceValues(func() (tunnel.Route, error) { return tunnel.Find(ctx, hub.Config, hub) })
	e.gateway = sync.OnceValue(func() error { return e.reachGateway(ctx) })
	e.mailboxes = sync.OnceValues(func() (enrol.Survey, error) { return enrol.NewSurvey(ctx, hub) })
	var report Report
	for _, each := range []struct {
		name string
		make func(context.Context, *Check) error
	}{
		{"crds", e.checkCRDs},
		{"rights", e.checkRights},
		{"mailboxes", e.checkMailboxes},
		{"hub", e.checkHub},
		{"gateway", e.checkGateway},
		{"versions", e.checkVersions},
		{"heartbeats", e.checkHeartbeats},
		{"tunnels", e.checkTunnels},
		{"tokens", e.checkTokens},
		{"authorities", e.checkAuthorities},
	} {
		check := Check{Name: each.name, Result: OK}
		switch err := each.make(ctx, &check); {
		case apierrors.IsForbidden(err):
			check.add(Finding{Result: NotChecked, Reason: "Forbidden", Problem: err.Error(), Mend: "ask the hub's administrator to run `nave doctor`"})
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
			check.add(Finding{Result: NotChecked, Reason: "NotInstalled", Problem: err.Error(), Mend: runInit})
		case err != nil:
			return Report{}, fmt.Errorf("check %s: %w", each.name, err)
		}
		report.Checks = append(report.Checks, check)
	}
	return report, nil
}

// listClusters leaves out the clusters that are leaving.
func listClusters(ctx context.Context, hub client.Reader) ([]v1alpha1.SpokeCluster, error) {
	var list v1alpha1.SpokeClusterList
	err := hub.List(ctx, &list)
	return slices.DeleteFunc(list.Items, func(cluster v1alpha1.SpokeCluster) bool { return cluster.DeletionTimestamp != nil }), err
}

func (e *examination) listHeartbeats(ctx context.Context) (map[string]*coordinationv1.Lease, error) {
	var list coordinationv1.LeaseList
	err := e.hub.List(ctx, &list, client.HasLabels{enrol.LabelMailbox})
	byCluster := map[string]*coordinationv1.Lease{}
	for i := range list.Items {
		lease := &list.Items[i]
		if cluster, _ := names.ClusterOf(lease.Namespace); client.ObjectKeyFromObject(lease) == enrol.LeaseKey(cluster) {
			byCluster[cluster] = lease
		}
	}
	return byCluster, err
}

// find reads an object of nave-system, and reports whether there is one.
func (e *examination) find(ctx context.Context, name string, object client.Object) (bool, error) {
	err := e.hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, object)
	return err == nil, client.IgnoreNotFound(err)
}
