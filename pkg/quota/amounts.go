// Package quota counts what Assignments ask for, under the keys of a ResourceQuota, and compares that with FleetQuotas. It
// does no I/O.
package quota

import (
	"maps"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/pkg/usage"
)

// most bounds every amount, so that the sum of two never overflows.
const most = 1<<62 - 1

// Amounts holds thousandths of CPU, bytes and counts. None is zero or negative. Where a ResourceQuota has two keys for one thing,
// Amounts uses the longer. Its methods return new values.
type Amounts map[corev1.ResourceName]int64

// canonical returns the key under which Amounts counts what a ResourceQuota's key names.
func canonical(key corev1.ResourceName) corev1.ResourceName {
	switch key {
	case corev1.ResourcePods, corev1.ResourceServices, corev1.ResourceConfigMaps, corev1.ResourceSecrets,
		corev1.ResourcePersistentVolumeClaims, corev1.ResourceReplicationControllers, corev1.ResourceQuotas:
		return "count/" + key
	}
	if !strings.ContainsAny(string(key), "./") {
		return "requests." + key
	}
	return key
}

func isCPU(key corev1.ResourceName) bool {
	return canonical(key) == corev1.ResourceRequestsCPU || key == corev1.ResourceLimitsCPU
}

// amountOf rounds up, as Kubernetes does.
func amountOf(key corev1.ResourceName, quantity resource.Quantity) int64 {
	switch approximate := quantity.AsApproximateFloat64(); {
	case quantity.Sign() <= 0:
		return 0
	case isCPU(key) && approximate < most/1000:
		return quantity.MilliValue()
	case !isCPU(key) && approximate < most:
		return quantity.Value()
	}
	return most
}

func quantityOf(key corev1.ResourceName, amount int64) *resource.Quantity {
	_, name, _ := strings.Cut(string(canonical(key)), ".")
	switch {
	case isCPU(key):
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case usage.InBytes(corev1.ResourceName(name)) || strings.HasSuffix(string(key), string(corev1.ResourceRequestsStorage)):
		return resource.NewQuantity(amount, resource.BinarySI)
	}
	return resource.NewQuantity(amount, resource.DecimalSI)
}

// add adds so many times b to a, in place.
func (a Amounts) add(b Amounts, times int64) {
	for key, amount := range b {
		switch {
		case times <= 0 || amount <= 0:
		case amount > math.MaxInt64/2/times:
			a[key] = most
		default:
			a[key] = min(a[key]+amount*times, most)
		}
	}
}

// Plus returns the sums.
func (a Amounts) Plus(b Amounts) Amounts {
	sum := Amounts{}
	sum.add(a, 1)
	sum.add(b, 1)
	return sum
}

// Beyond returns by how much each amount is above the other's. It is nil if none is.
func (a Amounts) Beyond(b Amounts) Amounts {
	beyond := Amounts{}
	for key, amount := range a {
		beyond[key] = amount - b[key]
	}
	maps.DeleteFunc(beyond, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
	if len(beyond) == 0 {
		return nil
	}
	return beyond
}

// Max returns the larger of each two amounts.
func (a Amounts) Max(b Amounts) Amounts {
	return a.Plus(b.Beyond(a))
}
