package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/tunnel"
)

const (
	hubName = "nave-hub"
	hubsLog = "read `kubectl -n nave-system logs deploy/nave-hub`"

	// firstVersionPort is the default port in nave's first version, whose gateway does not publish its port.
	firstVersionPort = "8082"

	// staleAfter is the age at which a Lease counts as not renewed. It allows for many missed renewals and some clock skew.
	staleAfter = 2 * time.Minute
)

func (e *examination) checkHub(ctx context.Context, check *Check) error {
	var deployment appsv1.Deployment
	deployed, err := e.find(ctx, hubName, &deployment)
	if err != nil {
		return err
	}
	var lease coordinationv1.Lease
	elected, err := e.find(ctx, hubName, &lease)
	if err != nil {
		return err
	}
	wanted, available := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status.AvailableReplicas
	replicas := Finding{
		Result: Warning, Reason: "HubUnavailable", Problem: fmt.Sprintf("%d of its %d replicas are available", available, wanted),
		Mend: "see `kubectl -n nave-system describe deploy/nave-hub` and its pods",
	}
	switch leads := ptr.Deref(lease.Spec.HolderIdentity, "") != "" && !e.stale(&lease); {
	case deployed && available == 0:
		replicas.Result = Broken
		check.add(replicas)
	case deployed && available < wanted:
		check.add(replicas)
	case leads || e.gateway() == nil:
		// A hub that runs without leader election has no Lease, but its gateway answers.
	case elected:
		check.add(Finding{Result: Broken, Reason: "NoLeader", Problem: "no process renews the Lease nave-hub", Mend: "start `nave hub`, or " + hubsLog})
	default:
		check.add(Finding{
			Result: Warning, Reason: "HubUnseen", Problem: "there is no Lease nave-hub and no gateway, so `nave hub` may not be running", Mend: runInit + ", or start `nave hub`",
		})
	}
	return nil
}

func (e *examination) stale(lease *coordinationv1.Lease) bool {
	return lease.Spec.RenewTime == nil || e.now.Sub(lease.Spec.RenewTime.Time) > staleAfter
}

func (e *examination) reachGateway(ctx context.Context) error {
	route, err := e.route()
	if err != nil {
		return err
	}
	return probeGateway(ctx, route, route.Dial)
}

// probeGateway makes a call without a token. nave's gateway identifies itself by the way it refuses that call.
func probeGateway(ctx context.Context, route tunnel.Route, dial func(ctx context.Context, path, token string) (net.Conn, error)) error {
	conn, err := dial(ctx, tunnel.UplinkPath("none"), "")
	if err == nil {
		_ = conn.Close()
		return errors.New("what answers there takes calls without a token, and so is not nave's gateway")
	}
	if refusal, refused := errors.AsType[*tunnel.RefusedError](err); refused && refusal.Code == http.StatusUnauthorized && (refusal.Own || route.FirstVersion()) {
		return nil
	}
	return err
}

func (e *examination) checkGateway(ctx context.Context, check *Check) error {
	route, _ := e.route()
	switch err := e.gateway(); {
	case errors.Is(err, tunnel.ErrOff):
		check.add(Finding{
			Result: Warning, Reason: "GatewayOff", Problem: "the hub has no gateway, so there are no logs, terminals or webhooks",
			Mend: "run the hub with a --gateway-bind-address other than 0",
		})
	case kube.Refused(err):
		return err
	case err != nil:
		check.add(Finding{
			Result: Broken, Reason: "GatewayUnreachable", Problem: kube.Explain(err),
			Mend: firewallAdvice(route.Notice),
		})
	case route.Published != "":
		if err := probeGateway(ctx, route, route.DialPublished); err != nil {
			check.add(Finding{
				Result: Warning, Reason: "PublishedURLFails", Problem: route.Published + " does not lead to the gateway, so shared links and webhooks fail: " + kube.Explain(err),
				Mend: "route it to port 443 of the Service nave-gateway, over HTTPS, with WebSockets and without a login page",
			})
		}
	}
	return nil
}

func firewallAdvice(gateway tunnel.Notice) string {
	return fmt.Sprintf("check that the hub runs, and allow TCP %[1]s from the hub's control plane to its nodes and to the pods of nave-hub. "+
		"On EKS that is an inbound rule of the nodes' security group for the cluster's. On a private GKE cluster it is "+
		"`gcloud compute firewall-rules create nave-gateway --network NETWORK --source-ranges CONTROL_PLANE_RANGE --allow tcp:%[1]s`",
		cmp.Or(gateway.Port, firstVersionPort))
}
