package courier

import (
	"cmp"
	"context"

	toolscache "k8s.io/client-go/tools/cache"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/link"
)

// watchMailbox queues each Assignment that changes. It calls broken as link.WatchMailbox does.
func (m *mailboxSync) watchMailbox(ctx context.Context, broken func()) (toolscache.SharedIndexInformer, error) {
	informer, err := link.WatchMailbox(ctx, m.hub, "assignments", decode, broken)
	if err != nil {
		return nil, err
	}
	m.mailbox = informer.GetStore()
	_, err = informer.AddEventHandler(kube.OnChange(func(before, after *incoming) {
		if after != nil && (before == nil || before.digest != after.digest) {
			m.Runner.Announce(after.Spec)
		}
		m.queue.Add(cmp.Or(after, before).Name)
	}))
	return informer, err
}

// inMailbox returns the mailbox's Assignment with a name, or nil.
func (m *mailboxSync) inMailbox(name string) *incoming {
	item, _, _ := m.mailbox.GetByKey(toolscache.NewObjectName(names.Mailbox(m.hub.Cluster), name).String())
	received, _ := item.(*incoming)
	return received
}
