package assignment

import (
	"encoding/hex"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
)

func TestReceiptsForgetOnlyTheOldestAndFitASecret(t *testing.T) {
	nth := func(i int) []byte { return []byte(strconv.Itoa(i)) }
	var known Receipts
	for i := range maxReceipts - 1 {
		known = append(known, receiptOf(nth(i))...)
	}
	known = known.With(nth(maxReceipts - 1))
	if !known.Has(nth(0)) || known.Has(nth(maxReceipts)) {
		t.Error("a full list has lost its first receipt, or has one that it was not given")
	}
	known = known.With(nth(maxReceipts))
	if known.Has(nth(0)) || !known.Has(nth(1)) || !known.Has(nth(maxReceipts)) || len(known) > corev1.MaxSecretSize {
		t.Errorf("one more did not replace just the oldest, in %d bytes", len(known))
	}
}

func TestReceiptsKeepTheirEncoding(t *testing.T) {
	secret := Receipts{}.With([]byte("abc")).With(nil).Secret(&v1alpha1.Workflow{})
	if got, want := hex.EncodeToString(secret.Data["receipts"]), "ba7816bf8f01cfea"+"e3b0c44298fc1c14"; got != want {
		t.Errorf("stored %s, want %s", got, want)
	}
}
