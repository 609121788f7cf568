package room

import (
	"cmp"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nave.dev/nave/api/v1alpha1"
)

// Pod is what one replica needs of a node.
type Pod struct {
	needs       []need // sorted by name, so that messages are stable
	tolerations []corev1.Toleration
	selector    Selector
}

type need struct {
	name   corev1.ResourceName
	amount int64
}

// NewPod parses a pod's requests. Every pod also takes one of a node's places for pods.
func NewPod(requests corev1.ResourceList, tolerations []corev1.Toleration, selector Selector) Pod {
	needs := append(make([]need, 0, len(requests)+1), need{corev1.ResourcePods, 1})
	for name, quantity := range requests {
		if n := amount(name, quantity); n > 0 && name != corev1.ResourcePods {
			needs = append(needs, need{name, n})
		}
	}
	slices.SortFunc(needs, func(a, b need) int { return cmp.Compare(a.name, b.name) })
	return Pod{needs: needs, tolerations: tolerations, selector: selector}
}

// repelledBy returns the first of the taints that keeps the pod off a node, or nil.
func (p Pod) repelledBy(taints []taint) *taint {
	for i := range taints {
		t := &taints[i]
		switch {
		case t.Effect == corev1.TaintEffectPreferNoSchedule:
		case t.toleratedOnRequest && amountOf(p.needs, corev1.ResourceName(t.Key)) > 0:
		case slices.ContainsFunc(p.tolerations, func(toleration corev1.Toleration) bool { return Tolerates(toleration, t.Taint) }):
		default:
			return t
		}
	}
	return nil
}

// Tolerates reports whether a toleration matches a taint.
func Tolerates(t corev1.Toleration, taint v1alpha1.Taint) bool {
	const withGtAndLt = true
	return t.ToleratesTaint(logr.Discard(), &corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}, withGtAndLt)
}

// amount counts CPU in thousandths and all else in units. Spokes and tenants write these quantities, so one that is
// negative or beyond an integer is clamped.
func amount(name corev1.ResourceName, q resource.Quantity) int64 {
	const most = math.MaxInt64 / 2000
	switch {
	case q.Sign() <= 0:
		return 0
	case q.AsApproximateFloat64() > most:
		return math.MaxInt64
	case name == corev1.ResourceCPU:
		return q.MilliValue()
	default:
		return q.Value()
	}
}
