package link

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// publication is the certificate authorities that the hub of one enrolment has published.
type publication struct {
	enrolment, authorities string
}

// watchAuthorities is a Task. It only notifies sync, which is the credential's one writer.
func (l *Link) watchAuthorities(ctx context.Context, hub Connection) error {
	core, err := corev1client.NewForConfig(hub.Config)
	if err != nil {
		return err
	}
	one := fields.OneTermEqualSelector("metadata.name", enrol.AuthorityConfigMap)
	source := toolscache.NewListWatchFromClient(core.RESTClient(), "configmaps", names.Mailbox(hub.Cluster), one)
	informer := toolscache.NewSharedInformer(source, &corev1.ConfigMap{}, 0)
	// The heartbeat logs that the hub is unreachable, and `nave doctor` reports if the agent may not watch this ConfigMap.
	if err := informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
		log.FromContext(ctx).V(1).Info("The watch of the hub's authorities broke", "cause", err.Error())
	}); err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(kube.OnChange(func(_, after *corev1.ConfigMap) {
		if after != nil {
			l.published.Store(&publication{enrolment: hub.Enrolment, authorities: after.Data[enrol.AuthorityKey]})
			l.changed.Send()
		}
	})); err != nil {
		return err
	}
	informer.RunWithContext(ctx)
	return nil
}

// follow returns the credential with the authorities that the hub now publishes. If the agent trusts none of them, it reaches the
// hub through a proxy's certificate, and nothing changes. Authorities that the hub has never published are kept.
func follow(held enrol.Credential, published string) enrol.Credential {
	trusted, now := enrol.ParseAuthorities(held.Hub.CA), enrol.ParseAuthorities(published)
	if !trusted.Overlap(now) {
		return held
	}
	kept, added := trusted.Without(enrol.ParseAuthorities(held.Published).Without(now)), now.Without(trusted)
	held.Published = published
	if len(kept) < len(trusted) || len(added) > 0 {
		held.Hub.CA = append(kept, added...).PEM()
	}
	return held
}

// followAuthorities stores the hub's new authorities, but only if the hub can be reached with them. The next sync starts to use
// them.
func (l *Link) followAuthorities(ctx context.Context, held enrol.Credential) error {
	published := l.published.Load()
	if published == nil || published.enrolment != held.ID {
		return nil
	}
	next := follow(held, published.authorities)
	if next == held {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if next.Hub != held.Hub {
		if err := l.try(ctx, enrol.Credential{Enrolment: next.Enrolment}); err != nil {
			return fmt.Errorf("try the authorities that the hub now publishes: %w", err)
		}
		log.FromContext(ctx).Info("Following the hub's authorities", "trusted", enrol.ParseAuthorities(next.Hub.CA).Fingerprints())
	}
	if err := l.writer.Patch(ctx, next.Secret(), kube.MergePatch(corev1.Secret{Data: next.Trust()})); err != nil {
		return fmt.Errorf("store the hub's authorities: %w", err)
	}
	return nil
}
