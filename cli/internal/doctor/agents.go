package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/tunnel"
)

// authorityNotice is how long before the hub's certificate authority expires a warning is given.
const authorityNotice = 30 * 24 * time.Hour

// agent is a cluster with its last heartbeat.
type agent struct {
	name  string
	ready bool
	lease *coordinationv1.Lease
}

// note returns an annotation of the heartbeat. It comes from the agent, so its length is limited here.
func (a agent) note(annotation string) string {
	return text.Clip(a.lease.Annotations[annotation], 4*text.MaxMessage)
}

// firstVersion reports whether the agent is of nave's first version, which does not name its ServiceAccount.
func (a agent) firstVersion() bool {
	return a.note(enrol.AnnotationAccount) == ""
}

// agents returns the agents that have ever sent a heartbeat.
func (e *examination) agents() ([]agent, error) {
	clusters, err := e.clusters()
	if err != nil {
		return nil, err
	}
	heartbeats, err := e.heartbeats()
	var heard []agent
	for _, cluster := range clusters {
		if lease := heartbeats[cluster.Name]; lease != nil && lease.Spec.RenewTime != nil {
			heard = append(heard, agent{cluster.Name, meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady), lease})
		}
	}
	return heard, err
}

// unreported is the finding for an agent whose heartbeats lack an annotation.
func unreported(about string) Finding {
	return Finding{
		Result: NotChecked, Reason: "Untold", Problem: "the agent's heartbeats say nothing of its " + about,
		Mend: "unless it has just started, " + joinAgain + " to upgrade it",
	}
}

func (e *examination) checkHeartbeats(_ context.Context, check *Check) error {
	clusters, err := e.clusters()
	if err != nil {
		return err
	}
	for _, cluster := range clusters {
		switch ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady); {
		case ready == nil:
			check.add(Finding{Result: Broken, Reason: "Unjudged", Problem: "the hub has not given it a Ready condition yet", Mend: "start `nave hub`, or " + hubsLog}, cluster.Name)
		case ready.Status != metav1.ConditionTrue:
			check.add(Finding{Result: Broken, Reason: ready.Reason, Problem: text.Clip(ready.Message, text.MaxMessage), Mend: mendFor(ready.Reason)}, cluster.Name)
		}
		if held := hold.Of(&cluster).At(time.Now()); held != nil && held.Until.IsZero() {
			check.add(Finding{Result: Warning, Reason: "HeldForEver", Problem: "it takes no revision, since it " + held.Message, Mend: "correct or remove that"}, cluster.Name)
		}
	}
	agents, err := e.agents()
	for _, a := range agents {
		if a.ready && e.stale(a.lease) {
			check.add(Finding{
				Result: Warning, Reason: "HeartbeatStale", Problem: fmt.Sprintf("Ready, though its last heartbeat is dated over %s ago", staleAfter),
				Mend: "check that the hub runs, and that the cluster's clock and yours are right",
			}, a.name)
		}
	}
	return err
}

func mendFor(reason string) string {
	switch reason {
	case v1alpha1.ReasonAPIServerDown:
		return "bring the cluster's API server back"
	case v1alpha1.ReasonDuplicate:
		return "run `nave leave NAME`"
	}
	return agentsLog + "; if the cluster is gone for good, run `nave leave NAME`"
}

func (e *examination) checkTunnels(_ context.Context, check *Check) error {
	if errors.Is(e.gateway(), tunnel.ErrOff) {
		check.add(Finding{Result: NotChecked, Reason: "GatewayOff", Problem: "the hub has no gateway", Mend: "turn the gateway on"})
		return nil
	}
	route, _ := e.route()
	agents, err := e.agents()
	for _, a := range agents {
		switch state := a.note(enrol.AnnotationTunnel); {
		case !a.ready || state == enrol.TunnelOpen:
		case state == "":
			check.add(unreported("tunnel"), a.name)
		case a.firstVersion() && route.Authority != "" && route.Published == "":
			check.add(Finding{Result: Broken, Reason: "NoTunnel", Problem: "the agent is too old for a gateway that serves TLS", Mend: joinAgain + " to upgrade it"}, a.name)
		default:
			check.add(Finding{
				Result: Broken, Reason: "NoTunnel", Problem: state,
				Mend: "unless the hub has just restarted, let WebSockets pass from the cluster to the hub's API server, or to its --gateway-url",
			}, a.name)
		}
	}
	return err
}

func (e *examination) checkAuthorities(ctx context.Context, check *Check) error {
	var root corev1.ConfigMap
	if _, err := e.find(ctx, enrol.AuthorityConfigMap, &root); err != nil {
		return err
	}
	published := enrol.ParseAuthorities(root.Data[enrol.AuthorityKey])
	if len(published) == 0 {
		check.add(Finding{Result: NotChecked, Reason: "NoAuthority", Problem: "nave-system has no kube-root-ca.crt", Mend: runInit})
		return nil
	}
	last := slices.MaxFunc(published, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
	if last.Sub(e.now) < authorityNotice {
		check.add(Finding{
			Result: Warning, Reason: "AuthorityExpiring", Problem: "the hub's certificate authority expires on " + last.Format(time.DateOnly),
			Mend: "add a new certificate authority to kube-root-ca.crt, from which the agents will learn it",
		})
	}
	agents, err := e.agents()
	all := published.Fingerprints()
	for _, a := range agents {
		trusted := strings.Split(a.note(enrol.AnnotationAuthorities), ",")
		lacking := slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(trusted, one) })
		switch {
		case len(lacking) == 0 || trusted[0] == "":
		case len(lacking) < len(all):
			check.add(Finding{
				Result: Warning, Reason: "AuthorityPending", Problem: "the agent does not yet trust all the authorities that the hub publishes",
				Mend: "keep the API server's present certificate until it does; if this lasts, " + joinAgain,
			}, a.name)
		case !a.ready:
			// A Ready agent that trusts none of them reaches the hub through an address with a different certificate.
			check.add(Finding{
				Result: Warning, Reason: "AuthorityUnknown", Problem: "the agent trusts none of the authorities that the hub publishes",
				Mend: "if the hub has a new certificate authority, " + joinAgain,
			}, a.name)
		}
	}
	return err
}
