// Package membership holds the operations on a cluster as a member of the fleet: join, cordon, drain and leave.
package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/install"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	pollInterval   = 250 * time.Millisecond
	mailboxTimeout = 2 * time.Minute
)

// Deployment says whether to deploy the hub or an agent, and from which image.
type Deployment struct {
	Image string
	Skip  bool
}

// ChooseImage defaults to the image that the hub runs. It returns "" if nothing is to be deployed.
func (d Deployment) ChooseImage(hub install.Deployed) string {
	if d.Skip {
		return ""
	}
	return cmp.Or(d.Image, hub.Image, install.DefaultImage())
}

// JoinRequest describes a cluster that is to join.
type JoinRequest struct {
	Name   string
	Labels map[string]string
	// Spoke is nil if the user will apply the manifests by hand. The agent then checks the cluster's identity itself.
	Spoke *Spoke
	// Address is how the agent reaches the hub.
	Address    enrol.Hub
	Deployment Deployment
	// EnrolOnly leaves the agent's installation to the Helm chart.
	EnrolOnly bool
}

// Joined is the result of Join.
type Joined struct {
	// Manifests hold a token that works until the first heartbeat, or until it Expires.
	Manifests install.Manifests
	Expires   time.Time
	// FormerName is the name that the spoke's agent was enrolled under before, if any.
	FormerName string
}

// Join registers a cluster on the hub, issues a credential for its agent, and applies the manifests if it has the spoke.
func Join(ctx context.Context, hub *hubclient.Hub, r JoinRequest) (joined Joined, err error) {
	manifestsFor, err := r.chooseManifests(ctx, hub)
	if err != nil {
		return joined, err
	}
	if err := r.register(ctx, hub); err != nil {
		return joined, err
	}
	enrolment, expires, err := enrol.Issue(ctx, hub, r.Name, r.Address)
	if err != nil {
		return joined, err
	}
	joined = Joined{Manifests: manifestsFor(enrolment), Expires: expires}
	if r.Spoke == nil {
		return joined, nil
	}
	joined.FormerName, err = install.EnrolledAs(ctx, r.Spoke)
	if err != nil {
		return joined, err
	}
	return joined, joined.Manifests.Apply(ctx, r.Spoke)
}

// chooseManifests leaves out an agent that Helm installed, because Helm's next upgrade would conflict with nave's apply.
func (r JoinRequest) chooseManifests(ctx context.Context, hub client.Reader) (manifestsFor func(enrol.Enrolment) install.Manifests, err error) {
	var agent, running install.Deployed
	if r.Spoke != nil {
		agent, err = install.FindAgent(ctx, r.Spoke)
	}
	switch {
	case err != nil:
		return nil, err
	case agent.ByHelm && r.Deployment != Deployment{}:
		return nil, errors.New("this agent was installed with Helm; change it with `helm upgrade`, and leave out --image and --no-deploy")
	case agent.ByHelm || r.EnrolOnly:
		return install.Enrolment, nil
	case r.Deployment == Deployment{}:
		running, err = install.FindHub(ctx, hub)
	}
	return func(enrolment enrol.Enrolment) install.Manifests {
		return install.Spoke(enrolment, r.Deployment.ChooseImage(running))
	}, err
}

// register creates the SpokeCluster and its mailbox.
func (r JoinRequest) register(ctx context.Context, hub *hubclient.Hub) error {
	var fleet v1alpha1.SpokeClusterList
	if err := hub.List(ctx, &fleet); err != nil {
		return fmt.Errorf("list the fleet: %w", err)
	}
	for i := range fleet.Items {
		if err := r.checkConflict(ctx, hub, &fleet.Items[i]); err != nil {
			return err
		}
	}
	cluster, err := r.saveCluster(ctx, hub)
	if err != nil {
		return fmt.Errorf("register %s: %w", r.Name, err)
	}
	if r.Spoke != nil {
		if err := enrol.BindName(ctx, hub, cluster, r.Spoke.id); err != nil {
			return err
		}
	}
	return openMailbox(ctx, hub, r.Name)
}

// checkConflict fails if a member is another cluster with the same name, or the same cluster with another name. If that
// member is leaving, checkConflict finishes its removal instead.
func (r JoinRequest) checkConflict(ctx context.Context, hub *hubclient.Hub, member *v1alpha1.SpokeCluster) error {
	sameName, sameCluster := member.Name == r.Name, r.Spoke != nil && member.Status.ClusterID == r.Spoke.id
	switch {
	case !sameName && !sameCluster:
		return nil
	case member.DeletionTimestamp != nil:
		return finishLeaving(ctx, hub, member)
	case !sameName:
		return fmt.Errorf("this cluster has already joined as %s; use that name, or run `nave leave %[1]s` first", member.Name)
	case r.Spoke != nil:
		return enrol.CheckName(member, r.Spoke.id)
	}
	return nil
}

func (r JoinRequest) saveCluster(ctx context.Context, hub client.Client) (cluster *v1alpha1.SpokeCluster, err error) {
	err = kube.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster = &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: r.Name}}
		_, err := controllerutil.CreateOrUpdate(ctx, hub, cluster, func() error {
			if cluster.DeletionTimestamp != nil {
				return fmt.Errorf("the SpokeCluster is being deleted, and waits for the finalizers %v", cluster.Finalizers)
			}
			for key, value := range r.Labels {
				metav1.SetMetaDataLabel(&cluster.ObjectMeta, key, value)
			}
			controllerutil.AddFinalizer(cluster, names.Finalizer)
			return nil
		})
		return err
	})
	return cluster, err
}

// openMailbox first waits until Kubernetes has removed any previous mailbox, which takes some seconds.
func openMailbox(ctx context.Context, hub *hubclient.Hub, name string) error {
	var last *enrol.TerminatingError
	err := wait.PollUntilContextTimeout(ctx, pollInterval, mailboxTimeout, true, func(context.Context) (bool, error) {
		err := enrol.OpenMailbox(ctx, hub, name)
		terminating, is := errors.AsType[*enrol.TerminatingError](err)
		switch {
		case !is && apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			return false, nil
		case !is:
			return true, err
		case last == nil || *last != *terminating:
			hub.Notef("Waiting for Kubernetes to remove the previous namespace %s: %s.", names.Mailbox(name), terminating)
		}
		last = terminating
		return false, nil
	})
	if wait.Interrupted(err) && last != nil {
		return fmt.Errorf("%w; fix what `kubectl describe namespace %s` shows, and join again", last, names.Mailbox(name))
	}
	return err
}
