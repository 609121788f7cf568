package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	pollInterval   = 250 * time.Millisecond
	mailboxTimeout = 2 * time.Minute
)

// applicant is a cluster that asks to join.
type applicant struct {
	name string
	// id is empty when the spoke is out of reach. Its agent then makes the checks that need it.
	id     string
	labels map[string]string
}

// register does the hub's side of a join: the SpokeCluster and its mailbox.
func register(ctx context.Context, env *environment, hub client.Client, a applicant) error {
	var fleet v1alpha1.SpokeClusterList
	if err := hub.List(ctx, &fleet); err != nil {
		return fmt.Errorf("list the fleet: %w", err)
	}
	for i := range fleet.Items {
		if err := a.makeWay(ctx, env, hub, &fleet.Items[i]); err != nil {
			return err
		}
	}
	cluster, err := a.record(ctx, hub)
	if err != nil {
		return fmt.Errorf("register %s: %w", a.name, err)
	}
	if a.id != "" {
		if err := enrol.BindName(ctx, hub, cluster, a.id); err != nil {
			return err
		}
	}
	return openMailbox(ctx, env, hub, a.name)
}

// makeWay fails if a member has the applicant's name or is the same cluster, unless that member is leaving.
func (a applicant) makeWay(ctx context.Context, env *environment, hub client.Client, member *v1alpha1.SpokeCluster) error {
	sameName, sameCluster := member.Name == a.name, a.id != "" && member.Status.ClusterID == a.id
	switch {
	case !sameName && !sameCluster:
		return nil
	case member.DeletionTimestamp != nil:
		return finishLeaving(ctx, env, hub, member)
	case !sameName:
		return fmt.Errorf("this cluster has already joined as %s; use that name, or run `nave leave %[1]s` first", member.Name)
	case a.id != "":
		return enrol.CheckName(member, a.id)
	}
	return nil
}

func (a applicant) record(ctx context.Context, hub client.Client) (*v1alpha1.SpokeCluster, error) {
	var cluster *v1alpha1.SpokeCluster
	err := kube.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster = &v1alpha1.SpokeCluster{ObjectMeta: metav1.ObjectMeta{Name: a.name}}
		_, err := controllerutil.CreateOrUpdate(ctx, hub, cluster, func() error {
			if cluster.DeletionTimestamp != nil {
				return fmt.Errorf("it is being deleted, and is held by the finalizers %v", cluster.Finalizers)
			}
			for key, value := range a.labels {
				metav1.SetMetaDataLabel(&cluster.ObjectMeta, key, value)
			}
			controllerutil.AddFinalizer(cluster, names.Finalizer)
			return nil
		})
		return err
	})
	return cluster, err
}

// openMailbox waits out the removal of a previous mailbox, which takes Kubernetes some seconds.
func openMailbox(ctx context.Context, env *environment, hub client.Client, name string) error {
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
			env.notef("Waiting for Kubernetes to remove the previous namespace %s: %s.", names.Mailbox(name), terminating)
		}
		last = terminating
		return false, nil
	})
	if wait.Interrupted(err) && last != nil {
		return fmt.Errorf("%w; mend what holds the namespace %s, and join again", last, names.Mailbox(name))
	}
	return err
}

func checkClusterName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 || len(validation.IsDNS1123Label(names.Mailbox(name))) > 0 {
		return fmt.Errorf("%q is no name for a cluster; use at most %d lower-case letters, digits and inner hyphens",
			name, validation.DNS1123LabelMaxLength-len(names.Mailbox("")))
	}
	return nil
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	var problems *multierror.Error
	for _, pair := range pairs {
		key, value, isPair := strings.Cut(pair, "=")
		earlier, repeated := labels[key]
		faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...)
		switch {
		case !isPair:
			problems = multierror.Append(problems, fmt.Errorf("--label %q is not KEY=VALUE", pair))
		case len(faults) > 0:
			fault, _, _ := strings.Cut(faults[0], " (e.g.")
			problems = multierror.Append(problems, fmt.Errorf("--label %q is invalid: %s", pair, fault))
		case repeated && earlier != value:
			problems = multierror.Append(problems, fmt.Errorf("--label gives %s two values", key))
		}
		labels[key] = value
	}
	return labels, problems.ErrorOrNil()
}
