package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	receiptsType = "nave.dev/receipts"
	receiptsKey  = "receipts"
	receiptSize  = 8
	// maxReceipts is what fits into one Secret.
	maxReceipts = 100_000
)

// receipt stands for one delivery. It is made of the body alone, since senders sign nothing else.
type receipt [receiptSize]byte

func receiptOf(body []byte) receipt {
	sum := sha256.Sum256(body)
	return receipt(sum[:receiptSize])
}

// receipts holds those of one Workflow's deliveries end to end, the oldest first. Senders sign no time either, so only a long
// memory keeps a captured delivery from starting a run again.
type receipts []byte

func (r receipts) has(wanted receipt) bool {
	for one := range slices.Chunk(r, receiptSize) {
		if string(one) == string(wanted[:]) {
			return true
		}
	}
	return false
}

func (r receipts) with(added receipt) receipts {
	return append(slices.Clone(r[max(len(r)-(maxReceipts-1)*receiptSize, 0):]), added[:]...)
}

// receiptsSecret returns where a Workflow's receipts are kept. It goes when the Workflow does.
func receiptsSecret(workflow *v1alpha1.Workflow) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workflow.Namespace, Name: "nave-receipts-" + names.Hash(12, []byte(workflow.Name)),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: assignment.KindWorkflow, Name: workflow.Name, UID: workflow.UID}},
		},
		Type: receiptsType,
	}
}

func (h webhooks) readReceipts(ctx context.Context, workflow *v1alpha1.Workflow) (receipts, error) {
	var stored corev1.Secret
	if err := h.live.Get(ctx, client.ObjectKeyFromObject(receiptsSecret(workflow)), &stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the webhook's receipts: %w", err)
	}
	return stored.Data[receiptsKey], nil
}

func (h webhooks) storeReceipts(ctx context.Context, workflow *v1alpha1.Workflow, all receipts) error {
	secret := receiptsSecret(workflow)
	secret.Data = map[string][]byte{receiptsKey: all}
	return kube.Apply(ctx, h.hub, secret, names.FieldManager)
}
