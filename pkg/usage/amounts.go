// Package usage adds up what pods, PersistentVolumeClaims and Services have reserved, counting each once. It does no I/O.
package usage

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/api/v1alpha1"
)

const (
	// maxKeys is the schema's bound on extended resources, and on storage classes.
	maxKeys = 64
	// maxKey is the length of the longest name of either.
	maxKey = 317
	// most bounds every amount, so that the sum of two never overflows.
	most = 1<<62 - 1
)

// Add adds b to a. Spokes report b, so impossible values such as negative amounts count as zero, and a sum is capped before
// it overflows. Only the first 64 extended resources and storage classes are kept.
func Add(a *v1alpha1.Amounts, b v1alpha1.Amounts) {
	a.Pods, a.LoadBalancers = sum(a.Pods, b.Pods), sum(a.LoadBalancers, b.LoadBalancers)
	a.MilliCPU, a.Memory = sum(a.MilliCPU, b.MilliCPU), sum(a.Memory, b.Memory)
	a.Extended, a.Storage = sumByKey(a.Extended, b.Extended), sumByKey(a.Storage, b.Storage)
}

func sum(a, b int64) int64 {
	return min(a+min(max(b, 0), most), most)
}

func sumByKey(a, b map[string]int64) map[string]int64 {
	for key, amount := range b {
		if amount <= 0 || len(key) > maxKey {
			continue
		}
		if a == nil {
			a = map[string]int64{}
		}
		a[key] = sum(a[key], amount)
	}
	if len(a) > maxKeys {
		for _, key := range slices.Sorted(maps.Keys(a))[maxKeys:] {
			delete(a, key)
		}
	}
	return a
}

// Empty reports whether nothing is reserved.
func Empty(a v1alpha1.Amounts) bool {
	return a.Pods == 0 && a.MilliCPU == 0 && a.Memory == 0 && a.LoadBalancers == 0 && len(a.Extended)+len(a.Storage) == 0
}

// OfPod returns what one pod with these requests reserves.
func OfPod(requests corev1.ResourceList) v1alpha1.Amounts {
	amounts := v1alpha1.Amounts{Pods: 1}
	for name, quantity := range requests {
		switch name {
		case corev1.ResourceCPU:
			amounts.MilliCPU = quantity.MilliValue()
		case corev1.ResourceMemory:
			amounts.Memory = quantity.Value()
		default:
			amounts.Extended = sumByKey(amounts.Extended, map[string]int64{string(name): quantity.Value()})
		}
	}
	return amounts
}

// InBytes reports whether a resource of pods is measured in bytes.
func InBytes(name corev1.ResourceName) bool {
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// Quantities returns amounts as a status has them.
func Quantities(a v1alpha1.Amounts) v1alpha1.Usage {
	u := v1alpha1.Usage{Pods: a.Pods, LoadBalancers: a.LoadBalancers}
	if a.MilliCPU > 0 {
		u.CPU = *resource.NewMilliQuantity(a.MilliCPU, resource.DecimalSI)
	}
	if a.Memory > 0 {
		u.Memory = bytes(a.Memory)
	}
	u.Storage = convert(a.Storage, func(_ string, amount int64) resource.Quantity { return bytes(amount) })
	u.Extended = convert(a.Extended, func(name string, amount int64) resource.Quantity {
		if InBytes(corev1.ResourceName(name)) {
			return bytes(amount)
		}
		return *resource.NewQuantity(amount, resource.DecimalSI)
	})
	return u
}

func bytes(amount int64) resource.Quantity {
	return *resource.NewQuantity(amount, resource.BinarySI)
}

// amountsOf is the reverse of Quantities.
func amountsOf(u v1alpha1.Usage) v1alpha1.Amounts {
	value := func(_ string, quantity resource.Quantity) int64 { return quantity.Value() }
	return v1alpha1.Amounts{
		Pods: u.Pods, MilliCPU: u.CPU.MilliValue(), Memory: u.Memory.Value(), LoadBalancers: u.LoadBalancers,
		Extended: convert(u.Extended, value), Storage: convert(u.Storage, value),
	}
}

func convert[From, To any](from map[string]From, each func(key string, value From) To) map[string]To {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]To, len(from))
	for key, value := range from {
		to[key] = each(key, value)
	}
	return to
}

// less returns a minus b, with no amount below zero.
func less(a, b v1alpha1.Amounts) (rest v1alpha1.Amounts) {
	Add(&rest, v1alpha1.Amounts{
		Pods: a.Pods - b.Pods, MilliCPU: a.MilliCPU - b.MilliCPU, Memory: a.Memory - b.Memory, LoadBalancers: a.LoadBalancers - b.LoadBalancers,
		Extended: convert(a.Extended, func(key string, amount int64) int64 { return amount - b.Extended[key] }),
		Storage:  convert(a.Storage, func(key string, amount int64) int64 { return amount - b.Storage[key] }),
	})
	return rest
}
