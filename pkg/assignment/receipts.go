package assignment

import (
	"crypto/sha256"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
)

const (
	receiptsType = "nave.dev/receipts"
	receiptsKey  = "receipts"
	receiptSize  = 8
	// maxReceipts is how many fit into one Secret.
	maxReceipts = 100_000
)

// Receipts remembers the deliveries to one Workflow's webhook: eight bytes of the SHA-256 of each body, end to end, the
// oldest first. Senders sign the body and nothing else, not even a time. So only a long memory of bodies keeps a captured
// delivery from starting a run again.
type Receipts []byte

func receiptOf(body []byte) []byte {
	sum := sha256.Sum256(body)
	return sum[:receiptSize]
}

// ReceiptsIn reads the receipts from their Secret.
func ReceiptsIn(secret *corev1.Secret) Receipts {
	return secret.Data[receiptsKey]
}

// Has reports whether a delivery with this body has a receipt.
func (r Receipts) Has(body []byte) bool {
	wanted := string(receiptOf(body))
	for receipt := range slices.Chunk(r, receiptSize) {
		if string(receipt) == wanted {
			return true
		}
	}
	return false
}

// With adds the receipt of a delivery, and drops the oldest receipt if the Secret is full.
func (r Receipts) With(body []byte) Receipts {
	return slices.Concat(r[max(len(r)-(maxReceipts-1)*receiptSize, 0):], receiptOf(body))
}

// Secret returns the receipts as they are stored on the hub. The Secret is deleted with its Workflow.
func (r Receipts) Secret(workflow *v1alpha1.Workflow) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workflow.Namespace, Name: "nave-receipts-" + names.Hash(12, []byte(workflow.Name)),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: KindWorkflow, Name: workflow.Name, UID: workflow.UID}},
		},
		Type: receiptsType,
		Data: map[string][]byte{receiptsKey: r},
	}
}
