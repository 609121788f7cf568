package run

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/pods"
	"nave.dev/nave/spoke/internal/tenant"
	"nave.dev/nave/spoke/internal/workers"
)

const (
	// stepScript starts a step's command unless that has been done, and prints its exit code and outputs once it has
	// ended. The command's subshell outlives this shell, so an agent that restarts sends the same script again. Its output
	// goes to the container's own log. /dev/shm is writable for any user, even with a read-only root. The braces keep a
	// script that is cut short from running at all. The files are a stored format, since the next agent may be a later one.
	stepScript = `{
d=/dev/shm/nave-step
if mkdir $d 2>/dev/null; then
  : > $d/outputs
  ( (export %s; exec %s) >/proc/1/fd/1 2>&1; echo $? > $d/new; mv $d/new $d/code ) </dev/null >/dev/null 2>&1 &
  wait
fi
[ -d $d ] || exit 1
until [ -e $d/code ]; do sleep 1; done
cat $d/code; head -c %d $d/outputs; exit 0
}
`
	workerOutputs = "/dev/shm/nave-step/outputs"

	// hearPatience is how long a new agent gives a worker to say that its step has ended, before it heeds any deadline.
	hearPatience = 5 * time.Second

	// dismissPatience is how long a worker has to end by itself after its step, which leaves it Completed.
	dismissPatience = 15 * time.Second
)

// claim takes a worker for a step that has a pool, and starts the step there.
func (p *pass) claim(ctx context.Context, s *step) *outcome {
	if _, lack := p.environment(s); lack != nil {
		return lack
	}
	pod, verdict := p.Desk.Claim(ctx, p.work, workers.Ticket{Pool: s.spec.Pool, Name: p.podName(s), Step: s.Name, Since: s.Attempt.Since})
	if pod == nil {
		return p.refused(s, verdict)
	}
	s.Pod, s.Attempt.PodUID, s.Message, p.scheduled = pod.Pod, pod.UID, "", true
	// The command must not start before the worker is in the ledger, or the loss of that one would go unnoticed.
	if err := p.store(ctx); err == nil {
		p.start(s, pod.Container, time.Time{})
	}
	return nil
}

func (p *pass) start(s *step, in tenant.Container, hearBy time.Time) time.Time {
	variables, _ := p.environment(s)
	exports := []string{assignment.EnvOutputs + "=" + workerOutputs}
	for _, variable := range variables {
		exports = append(exports, variable.Name+"="+shellescape.Quote(variable.Value))
	}
	script := fmt.Sprintf(stepScript, strings.Join(exports, " "), shellescape.QuoteCommand(s.spec.Command), assignment.MaxStepOutputs)
	return p.Tasks.start(s.Attempt.PodUID, p.work.Owner, in, script, hearBy)
}

func firstContainer(pod *corev1.Pod) tenant.Container {
	return tenant.Container{Tenant: pod.Namespace, Namespace: pod.Namespace, Pod: pod.Name, Name: pods.Trim(pod).First()}
}

func hasEnded(worker *corev1.Pod) bool {
	first := firstContainer(worker).Name
	for _, container := range worker.Status.ContainerStatuses {
		if container.Name == first && container.State.Terminated != nil {
			return true
		}
	}
	return worker.Status.Phase == corev1.PodFailed || worker.Status.Phase == corev1.PodSucceeded
}

// inWorker returns the outcome of a step that has its worker; or nil, and what is in its way if anything is.
func (p *pass) inWorker(s *step, worker *corev1.Pod) (o *outcome, trouble string) {
	printed, done, err := p.Tasks.result(worker.UID)
	line, outputs, _ := strings.Cut(printed, "\n")
	switch code, garbled := strconv.ParseInt(line, 10, 32); {
	case done && garbled == nil:
		return exited(int32(code), outputs, assignment.MaxStepOutputs), ""
	case done:
		return failure("its worker did not say how it ended"), ""
	case hasEnded(worker):
		return failure("its worker %s was lost", worker.Name), ""
	case err != nil:
		return nil, "cannot run it in its worker: " + err.Error()
	case s.Attempt.Stop == nil:
		p.unheard = !p.reached(p.start(s, firstContainer(worker), p.now.Add(hearPatience))) || p.unheard
	}
	return nil, ""
}

// dismissWorkers ends the workers that have done their turn. They stay, as a step's own pod does, for their logs.
func (p *pass) dismissWorkers(ctx context.Context) {
	for _, held := range p.Desk.HeldBy(p.work.Owner) {
		if s := p.byName[held.Step]; s != nil && s.Attempt != nil && (s.Attempt.PodUID == held.UID || s.Attempt.PodUID == "" && held.Ticket == p.podName(s)) {
			continue
		}
		overdue := held.Outlived || p.reached(p.Tasks.dismiss(held, p.work.Owner, p.now).Add(dismissPatience))
		pod := &corev1.Pod{}
		if overdue && p.Tenants.Client.Get(ctx, client.ObjectKey{Namespace: held.Namespace, Name: held.Pod}, pod) == nil {
			p.halt(ctx, pod, false)
		}
	}
}
