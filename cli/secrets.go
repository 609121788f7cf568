package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/tunnel"
)

// noCopy stands in the annotation nave.dev/recovered for a Secret that the cluster turned out not to have.
const noCopy = "none"

type recoverOptions struct {
	cluster string
	discard bool
}

func secretsCommand(env *environment) *cobra.Command {
	var options recoverOptions
	recoverCmd := &cobra.Command{
		Use:   "recover app/NAME --cluster NAME",
		Short: "Bring the values of an App's generated Secrets back from a cluster to the hub",
		Long: "Copy the values that an App runs with on one cluster into its generated Secrets on the hub, as after the loss of the hub.\n" +
			"They replace the hub's values of the same keys, and are not printed. It takes the right to edit in the App's namespace.",
		Example: "  nave secrets recover app/shop -n web --cluster eu-1",

		ValidArgsFunction: firstArgument(live(env, references(assignment.KindApp))),
	}
	recoverCmd.Flags().StringVar(&options.cluster, "cluster", "", "the cluster to read the values on; the App's status names one")
	recoverCmd.Flags().BoolVar(&options.discard, "discard", false, "give the cluster's values up, so that the hub's own, or new ones, may replace them")
	cmd := &cobra.Command{Use: "secrets", Short: "Look after the Secrets that the hub generates for Apps", Example: recoverCmd.Example}
	cmd.AddCommand(onSubject(env, recoverCmd, options.run))
	return requireSubcommand(cmd)
}

func (o *recoverOptions) run(ctx context.Context, s subject) error {
	resource, err := s.get(ctx)
	if err != nil {
		return err
	}
	app, isApp := resource.Object().(*v1alpha1.App)
	switch {
	case !isApp || len(app.Spec.GeneratedSecrets) == 0:
		return fmt.Errorf("%s has no generatedSecrets, so there is nothing to recover", s)
	case o.cluster == "":
		return errors.New("name the cluster to read the values on with --cluster; `nave status " + s.arguments() + "` names one")
	}
	copies, err := o.fetch(ctx, s)
	if err != nil {
		return fmt.Errorf("read the Secrets of %s: %w; nothing was changed", s, err)
	}
	for _, generated := range app.Spec.GeneratedSecrets {
		var said string
		err := kube.RetryOnConflict(busyBackoff, func() (err error) {
			said, err = o.store(ctx, s, generated.Name, copies[generated.Name])
			return err
		})
		if err != nil {
			return fmt.Errorf("write the Secret %s on the hub: %w", generated.Name, err)
		}
		s.env.sayf("Secret %s: %s.", generated.Name, said)
	}
	// A `nave rollout status` that came sooner would report the stall that this has just ended.
	before := heldSecrets(resource)
	_, err = s.awaitHub(ctx, func(r kinds.Resource) (bool, error) { return before == "" || heldSecrets(r) != before, nil })
	s.env.notef("See how it goes on with `nave rollout status %s`.", s.arguments())
	return err
}

// heldSecrets returns the message of a resource that is Stalled for its generated Secrets, or nothing.
func heldSecrets(r kinds.Resource) string {
	if stalled := meta.FindStatusCondition(r.Status().Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Reason == revision.ReasonSecretsHeld {
		return stalled.Message
	}
	return ""
}

// fetch returns the cluster's copies, by the name of the hub's Secret.
func (o *recoverOptions) fetch(ctx context.Context, s subject) (map[string]tunnel.Secret, error) {
	config, err := s.env.config()
	if err != nil {
		return nil, err
	}
	if err := checkClusterFlag(ctx, s.hub, o.cluster); err != nil {
		return nil, err
	}
	line, err := remote.ConnectToEnter(ctx, config, s.hub, s.key.Namespace)
	if err != nil {
		return nil, err
	}
	copies := map[string]tunnel.Secret{}
	request := tunnel.Request{Verb: tunnel.Secrets, Resource: s.id(), Cluster: o.cluster}
	return copies, remote.Gather(ctx, line, request, tunnel.Revealed, func(secret tunnel.Secret) error {
		copies[secret.Name] = secret
		return nil
	}, func(tunnel.Gap) {})
}

// store writes one Secret of the hub, and says what has become of it. held is the zero Secret if the cluster has no copy.
func (o *recoverOptions) store(ctx context.Context, s subject, name string, held tunnel.Secret) (said string, err error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: name, Labels: map[string]string{assignment.LabelGeneratedFor: names.OwnerID(s.id())}},
		Type:       corev1.SecretType(held.Type),
	}
	stored := &corev1.Secret{}
	if err := s.hub.Get(ctx, client.ObjectKeyFromObject(secret), stored); err == nil {
		secret = stored
	} else if client.IgnoreNotFound(err) != nil {
		return "", err
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	maps.Copy(data, held.Data)
	switch {
	case held.Copy == "":
		held.Copy, said = noCopy, o.cluster+" has no copy, so the hub generates what it lacks"
	case o.discard:
		said = "the values on " + o.cluster + " are given up"
	case maps.EqualFunc(data, secret.Data, bytes.Equal):
		said = "the hub has the values of " + o.cluster + " already"
	default:
		secret.Data, said = data, "the hub now has the values of "+o.cluster
	}
	if recovered := revision.Recovered(secret); !slices.Contains(recovered, held.Copy) {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.AnnotationRecovered, strings.Join(append(recovered, held.Copy), ","))
	}
	if secret.ResourceVersion == "" {
		return said, s.hub.Create(ctx, secret)
	}
	return said, s.hub.Update(ctx, secret)
}
