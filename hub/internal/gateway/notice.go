package gateway

import (
	"context"
	"errors"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/retry"
	"nave.dev/nave/internal/version"
	"nave.dev/nave/pkg/tunnel"
)

// labelLeader is how the gateway's Service finds the one replica that leads.
const labelLeader = "nave.dev/leader"

// notice tells callers and agents where the gateway is.
type notice struct {
	writer client.Writer
	reader client.Reader
	off    bool
	url    string
}

// post tries until it succeeds, or the term ends.
func (n notice) post(ctx context.Context) error {
	var backoff retry.Backoff
	for {
		err := errors.Join(n.publish(ctx), n.markLeader(ctx))
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot say where the gateway is; `nave init` grants the rights for that")
			if retry.Sleep(ctx, backoff.Next()) {
				continue
			}
		}
		return nil
	}
}

func (n notice) publish(ctx context.Context) error {
	wanted := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: tunnel.Gateway},
		Data:       map[string]string{tunnel.KeyURL: n.url, tunnel.KeyVersion: version.Version},
	}
	var stored corev1.ConfigMap
	switch err := n.reader.Get(ctx, client.ObjectKeyFromObject(wanted), &stored); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case n.off && err == nil:
		return kube.Delete(ctx, n.writer, wanted)
	case n.off || (err == nil && stored.Data[tunnel.KeyURL] == n.url && stored.Data[tunnel.KeyVersion] == version.Version):
		return nil
	}
	return kube.Apply(ctx, n.writer, wanted, names.FieldManager)
}

// markLeader moves the label to this process's pod, if it has one.
func (n notice) markLeader(ctx context.Context) error {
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
