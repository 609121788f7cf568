package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// heartbeat is the agent's default.
const heartbeat = 10 * time.Second

// agent does on the hub what a real one does, with its own token: it renews its Lease, watches its mailbox, and answers
// each order. It has no cluster, so every share is ready at once.
type agent struct {
	name, enrolment, account string
	hub                      client.WithWatch
}

// enrolAgent registers a simulated spoke, and gets its token as a real agent does once the hub has made its mailbox.
func (s *stage) enrolAgent(ctx context.Context, name string) (a agent, err error) {
	if err := s.hub().Create(ctx, &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return a, err
	}
	binding := client.ObjectKey{Namespace: names.Mailbox(name), Name: enrol.FirstAccount}
	if err := until(ctx, func() error { return s.hub().Get(ctx, binding, &rbacv1.RoleBinding{}) }); err != nil {
		return a, err
	}
	enrolment, _, err := enrol.Issue(ctx, s.hub(), name, enrol.Hub{})
	if err != nil {
		return a, err
	}
	grant, err := enrol.RequestToken(ctx, s.hub(), enrolment, 24*time.Hour)
	admin, configErr := s.RESTConfig(testbed.Hub)
	if err := errors.Join(err, configErr); err != nil {
		return a, err
	}
	config := kube.Tune(rest.AnonymousClientConfig(admin), "simulated-spoke")
	config.BearerToken = string(grant.Token)
	hub, err := client.NewWithWatch(config, client.Options{Scheme: kube.Scheme, Mapper: s.hub().RESTMapper()})
	return agent{name: name, enrolment: enrolment.ID, account: enrol.AccountOf(grant.Token), hub: hub}, err
}

// hubAPIs returns what the hub serves, as the JSON of a cluster's status.apis.
func (s *stage) hubAPIs() ([]byte, error) {
	config, err := s.RESTConfig(testbed.Hub)
	if err != nil {
		return nil, err
	}
	hub, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	_, lists, err := hub.ServerGroupsAndResources()
	if err != nil {
		return nil, err
	}
	var apis []string
	for _, list := range lists {
		kinds := sets.New[string]()
		for _, resource := range list.APIResources {
			kinds.Insert(resource.Kind)
		}
		apis = append(apis, list.GroupVersion+" "+strings.Join(sets.List(kinds), " "))
	}
	return json.Marshal(apis)
}

// join starts the agent of a new simulated spoke, which runs until ctx ends.
func (s *stage) join(ctx context.Context, name string, apis []byte) error {
	a, err := s.enrolAgent(ctx, name)
	if err != nil {
		return err
	}
	status := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"clusterID":%q,"kubernetesVersion":"v1.34.3","apis":%[3]s,`+
		`"capacity":{"nodes":50,"readyNodes":50,"allocatable":%[2]s,"free":%[2]s,"nodeGroups":[{"count":50,"free":{"cpu":"16","memory":"64Gi","pods":"110"}}]}}}`,
		name, `{"cpu":"800","memory":"3200Gi","pods":"5500"}`, apis))
	started := make(chan struct{})
	err = until(ctx, func() error {
		return errors.Join(a.beat(ctx), a.hub.Status().Patch(ctx, &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}, status))
	})
	if err == nil && s.tunnels {
		err = until(ctx, func() error { return s.openTunnel(ctx, a) })
	}
	// An agent that fails shows as a scenario that runs out of patience.
	s.background.Go(func() { _ = a.serve(ctx, func() { close(started) }) })
	s.background.Go(func() {
		for pace.Sleep(ctx, wait.Jitter(heartbeat-time.Second, 0.2)) {
			_ = a.beat(ctx)
		}
	})
	select {
	case <-started:
	case <-ctx.Done():
	}
	return err
}

// until tries again for as long as ctx lasts.
func until(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || !pace.Sleep(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

func (a agent) beat(ctx context.Context) error {
	key := enrol.LeaseKey(a.name)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q,%q:%q}},"spec":{"holderIdentity":%q,"renewTime":%q}}`,
		enrol.AnnotationClusterID, a.name, enrol.AnnotationEnrolment, a.enrolment, a.name, time.Now().UTC().Format(metav1.RFC3339Micro))
	return a.hub.Patch(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}, client.RawPatch(types.MergePatchType, patch))
}

func (a agent) serve(ctx context.Context, started func()) error {
	return follow(ctx, a.hub, &v1alpha1.AssignmentList{}, names.Mailbox(a.name), started, func(event watch.EventType, object client.Object) bool {
		if order, _ := object.(*v1alpha1.Assignment); event != watch.Deleted && order.Status.Sequence != order.Spec.Sequence {
			_ = until(ctx, func() error {
				_, err := assignment.WriteStatus(ctx, a.hub, client.ObjectKeyFromObject(order), reportOn(order.Spec))
				return client.IgnoreNotFound(err)
			})
		}
		return false
	})
}

// reportOn says that a share runs, or is removed.
func reportOn(spec v1alpha1.AssignmentSpec) v1alpha1.AssignmentStatus {
	report := v1alpha1.AssignmentStatus{Sequence: spec.Sequence, Digest: assignment.Digest(spec.Order), Phase: v1alpha1.PhaseFinished}
	if spec.State != v1alpha1.StateRun {
		return report
	}
	report.Phase, report.Available, report.Usage = v1alpha1.PhaseReady, true, &v1alpha1.UsageReport{}
	if spec.Resource.Kind != "App" {
		return report
	}
	var payload assignment.App
	opened, err := assignment.Encoded{Payload: *spec.Payload}.Open()
	if err := errors.Join(err, assignment.Decode(opened.Spec, &payload)); err != nil {
		report.Phase, report.Message = v1alpha1.PhaseFailed, err.Error()
		return report
	}
	var detail assignment.AppDetail
	for i, share := range spec.Share {
		count := share.Replicas
		report.Units = append(report.Units, v1alpha1.UnitStatus{Name: share.Name, Phase: v1alpha1.PhaseReady, Replicas: count, Ready: count, Scheduled: count})
		detail.Components = append(detail.Components, assignment.ComponentDetail{Name: share.Name, Content: payload.Components[i].Content, Share: share})
		report.Usage.Own.Pods += int64(count)
	}
	// A detail is plain data, which always encodes.
	encoded, _ := json.Marshal(detail)
	report.Detail = string(encoded)
	return report
}
