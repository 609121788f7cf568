package gateway

import (
	"context"
	"errors"
	"maps"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/tunnel"
)

const (
	// labelLeader is how the gateway's Service finds the one replica that leads.
	labelLeader = "nave.dev/leader"

	// refreshInterval is how often the gateway gets a new certificate, and checks its ConfigMap.
	refreshInterval = 24 * time.Hour
)

// announcer tells callers and agents, in a ConfigMap, where the gateway is and which certificate authority to trust.
type announcer struct {
	writer client.Writer
	reader client.Reader
	// gateway is nil if the gateway is off. certificates is nil if it serves no TLS.
	gateway      *tunnel.Notice
	certificates *certificates
}

// keep announces the gateway until the hub stops leading.
func (n *announcer) keep(ctx context.Context) error {
	var backoff pace.Backoff
	for {
		wait := refreshInterval
		if err := errors.Join(n.publish(ctx), n.markLeader(ctx)); err == nil {
			backoff.Reset()
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot announce the gateway; run `nave init` to grant the hub the rights that it needs")
			wait = backoff.Next()
		}
		if !pace.Sleep(ctx, wait) {
			return nil
		}
	}
}

func (n *announcer) publish(ctx context.Context) error {
	wanted := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: tunnel.Gateway}}
	var stored corev1.ConfigMap
	err := n.reader.Get(ctx, client.ObjectKeyFromObject(wanted), &stored)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return err
	case n.gateway == nil && err == nil:
		return kube.Delete(ctx, n.writer, wanted)
	case n.gateway == nil:
		return nil
	}
	if n.certificates != nil {
		if n.gateway.Authority, err = n.certificates.refresh(ctx, n.reader, n.writer, time.Now()); err != nil {
			return err
		}
	}
	wanted.Data = n.gateway.Data()
	if maps.Equal(stored.Data, wanted.Data) {
		return nil
	}
	return kube.Apply(ctx, n.writer, wanted, names.FieldManager)
}

// markLeader moves labelLeader to this process's pod, if it runs in a pod.
func (n *announcer) markLeader(ctx context.Context) error {
	self, err := os.Hostname()
	if err != nil {
		return err
	}
	var pods corev1.PodList
	replicas := client.MatchingLabels{"app.kubernetes.io/name": "nave", "app.kubernetes.io/component": "hub"}
	if err := n.reader.List(ctx, &pods, client.InNamespace(names.SystemNamespace), replicas); err != nil {
		return err
	}
	var failures []error
	for i := range pods.Items {
		pod, value := &pods.Items[i], "null"
		if pod.Name == self {
			value = `"true"`
		}
		if (pod.Name == self) != (pod.Labels[labelLeader] == "true") {
			patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+labelLeader+`":`+value+`}}}`))
			failures = append(failures, client.IgnoreNotFound(n.writer.Patch(ctx, pod, patch)))
		}
	}
	return errors.Join(failures...)
}
