package capacity

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
)

const (
	// autoscalerInterval is how often to look for a node autoscaler. A watch would get an event for its status every few seconds.
	autoscalerInterval = 15 * time.Second
	// admissionInterval is how long the result of a dry run is reused, and admissionRetry how soon a failed dry run is repeated.
	admissionInterval, admissionRetry = time.Hour, 5 * time.Minute

	lookTimeout = 5 * time.Second
)

// platform remembers what the nodes do not show about a cluster. If a lookup fails, the last answer is kept, and the capacity is
// still reported.
type platform struct {
	core corev1client.CoreV1Interface

	autoscaler *v1alpha1.NodeAutoscaler
	// lookAt is when to look for the autoscaler again.
	lookAt    time.Time
	admission map[corev1.ResourceName]admission
}

type admission struct {
	// explicit says that the API server adds no toleration for the resource.
	explicit bool
	until    time.Time
}

// describe adds the autoscaler and the explicit tolerations to a capacity.
func (p *platform) describe(ctx context.Context, capacity *v1alpha1.Capacity, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if !now.Before(p.lookAt) {
		p.lookAt = now.Add(autoscalerInterval)
		if found, err := findAutoscaler(ctx, p.core, now); err != nil {
			log.FromContext(ctx).Error(err, "Cannot tell whether the cluster has a node autoscaler")
		} else {
			p.autoscaler = found
		}
	}
	capacity.Autoscaler = p.autoscaler

	// A resource is forgotten with its last node, so that the next one is asked about afresh.
	known := p.admission
	p.admission = map[corev1.ResourceName]admission{}
	for _, name := range taintedResources(capacity) {
		answer := known[name]
		if !now.Before(answer.until) {
			answer = p.ask(ctx, name, answer, now)
		}
		p.admission[name] = answer
		if answer.explicit {
			capacity.ExplicitTolerations = append(capacity.ExplicitTolerations, string(name))
		}
	}
}

func (p *platform) ask(ctx context.Context, name corev1.ResourceName, last admission, now time.Time) admission {
	adds, err := addsToleration(ctx, p.core, name)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell whether the API server adds tolerations for extended resources")
		return admission{explicit: last.explicit, until: now.Add(admissionRetry)}
	}
	return admission{explicit: !adds, until: now.Add(admissionInterval)}
}
