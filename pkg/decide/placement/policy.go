package placement

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

const (
	defaultFailoverAfter = 2 * time.Minute
	failbackAfter        = time.Minute
)

// policy is a parsed placement, with its defaults filled in.
type policy struct {
	match       Matcher
	mode        v1alpha1.ReplicaMode
	count       int // zero takes every matching cluster
	spreadBy    []string
	prefer      []weighted
	weights     []weighted
	tolerations []v1alpha1.Toleration

	atMostOnce  bool
	mayFailOver bool
	after       time.Duration
	failsBack   bool

	// leavesData lets work move away from its data.
	leavesData bool
}

type weighted struct {
	Matcher
	weight int32
}

// newPolicy parses a placement. Even with an error, the policy is complete enough to keep scaling what already runs.
func newPolicy(request *Request) (policy, error) {
	spec := request.Placement
	failover := ptr.Deref(spec.Failover, v1alpha1.Failover{})
	p := policy{
		mode:        modeOf(request),
		count:       int(ptr.Deref(spec.Count, 0)),
		spreadBy:    spec.SpreadBy,
		tolerations: spec.Tolerations,
		atMostOnce:  spec.AtMostOnce,
		after:       FailoverAfter(spec.Failover),
		failsBack:   failover.Failback != v1alpha1.FailbackNever,
		mayFailOver: failover.Mode != v1alpha1.FailoverNever,
		leavesData:  failover.Mode == v1alpha1.FailoverAlways,
	}
	var errMatch, errPrefer, errWeights error
	p.match, errMatch = NewMatcher(spec.Match)
	p.prefer, errPrefer = parseWeighted("prefer", spec.Prefer)
	p.weights, errWeights = parseWeighted("weights", spec.Weights)
	return p, cmp.Or(errMatch, errPrefer, errWeights, p.check(request))
}

// FailoverAfter returns failover.after, or its default.
func FailoverAfter(failover *v1alpha1.Failover) time.Duration {
	if failover == nil || failover.After == nil {
		return defaultFailoverAfter
	}
	return failover.After.Duration
}

func modeOf(request *Request) v1alpha1.ReplicaMode {
	return cmp.Or(request.Placement.ReplicaMode, v1alpha1.ReplicaModeDuplicate)
}

func parseWeighted(field string, matches []v1alpha1.WeightedMatch) ([]weighted, error) {
	parsed := make([]weighted, len(matches))
	for i, m := range matches {
		matcher, err := NewMatcher(m.Match)
		if err != nil {
			return nil, fmt.Errorf("%s[%d].%w", field, i, err)
		}
		if m.Weight < 0 {
			return nil, fmt.Errorf("%s[%d].weight: must not be negative", field, i)
		}
		parsed[i] = weighted{matcher, m.Weight}
	}
	return parsed, nil
}

func (p *policy) check(request *Request) error {
	if !p.knownMode() {
		return fmt.Errorf("replicaMode: %q is not Duplicate, Divide or DivideByCapacity", p.mode)
	}
	if request.Placement.Count != nil && p.count < 1 {
		return fmt.Errorf("count: must be at least 1, not %d", p.count)
	}
	if p.atMostOnce && p.count != 1 {
		return errors.New("atMostOnce: needs count: 1")
	}
	for _, u := range request.Demand.Units {
		if p.byCapacity() && u.Divisible && u.MaxReplicas > 0 {
			return fmt.Errorf("replicaMode: DivideByCapacity cannot divide the autoscaler of %s; use Divide", u.Name)
		}
	}
	return nil
}

func (p *policy) byWeight() bool   { return p.mode == v1alpha1.ReplicaModeDivide }
func (p *policy) byCapacity() bool { return p.mode == v1alpha1.ReplicaModeDivideByCapacity }

func (p *policy) knownMode() bool {
	return p.byWeight() || p.byCapacity() || p.mode == v1alpha1.ReplicaModeDuplicate
}

// divides is false under atMostOnce, whose one copy has all the replicas and moves as a whole.
func (p *policy) divides() bool { return (p.byWeight() || p.byCapacity()) && !p.atMostOnce }

// onlyWhatFits says that replicas without room are reported as a Problem. Otherwise they are placed anyway, and stay
// pending.
func (p *policy) onlyWhatFits() bool { return p.count > 0 || p.byCapacity() }

func (p *policy) weightOf(c *Cluster) int32 {
	for _, w := range p.weights {
		if p.byWeight() && w.Matches(c) {
			return w.weight
		}
	}
	return 1
}

func (p *policy) preferenceFor(c *Cluster) (sum int64) {
	for _, w := range p.prefer {
		if w.Matches(c) {
			sum += int64(w.weight)
		}
	}
	return sum
}

// tolerance returns the longest time for which any toleration tolerates a taint.
func (p *policy) tolerance(t taint) (period time.Duration, forGood bool) {
	for _, tol := range p.tolerations {
		if !room.Tolerates(corev1.Toleration{Key: tol.Key, Operator: tol.Operator, Value: tol.Value, Effect: tol.Effect}, t.Taint) {
			continue
		}
		if tol.TolerationSeconds == nil || t.Effect != corev1.TaintEffectNoExecute {
			return 0, true
		}
		period = max(period, time.Duration(*tol.TolerationSeconds)*time.Second)
	}
	return period, false
}
