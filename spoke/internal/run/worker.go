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

	// hearPatience is how long a restarted agent waits for a worker to say that its step has ended, before it enforces any
	// deadline.
	hearPatience = 5 * time.Second

	// dismissPatience is how long a worker has to exit by itself after its step, which leaves the pod Completed.
	dismissPatience = 15 * time.Second
)

// claim takes a worker for a step that has a pool, and starts the step there.
func (d *driver) claim(ctx context.Context, s *step) *assignment.StepOutcome {
	if _, lack := d.environment(s); lack != nil {
		return lack
	}
	pod, verdict := d.Workers.Claim(ctx, d.work, workers.Request{Pool: s.spec.Pool, Attempt: d.podName(s), Step: s.Name, Since: s.Attempt.Since})
	if pod == nil {
		return d.refused(s, verdict)
	}
	s.Pod, s.Attempt.PodUID, s.Message, d.scheduled = pod.Pod, pod.UID, "", true
	// The command must not start before the worker is in the ledger, or the loss of the worker would go unnoticed.
	if err := d.store(ctx); err == nil {
		d.start(s, pod.Container, time.Time{})
	}
	return nil
}

func (d *driver) start(s *step, in tenant.Container, hearBy time.Time) time.Time {
	variables, _ := d.environment(s)
	exports := []string{assignment.EnvOutputs + "=" + workerOutputs}
	for _, variable := range variables {
		exports = append(exports, variable.Name+"="+shellescape.Quote(variable.Value))
	}
	script := fmt.Sprintf(stepScript, strings.Join(exports, " "), shellescape.QuoteCommand(s.spec.Command), assignment.MaxStepOutputs)
	return d.Scripts.start(s.Attempt.PodUID, d.work.Owner, in, script, hearBy)
}

func firstContainer(pod *corev1.Pod) tenant.Container {
	return tenant.Container{Tenant: pod.Namespace, Namespace: pod.Namespace, Pod: pod.Name, Name: pods.Trim(pod).First()}
}

// inWorker returns the outcome of a step that has a worker. While the step runs it returns nil, and any trouble in reaching the
// worker.
func (d *driver) inWorker(s *step, worker *corev1.Pod) (o *assignment.StepOutcome, trouble string) {
	printed, done, err := d.Scripts.result(worker.UID)
	line, outputs, _ := strings.Cut(printed, "\n")
	switch code, garbled := strconv.ParseInt(line, 10, 32); {
	case done && garbled == nil:
		return exited(int32(code), outputs, assignment.MaxStepOutputs), ""
	case done:
		return failure("its worker did not report the exit code of the command"), ""
	case pods.Ended(worker, firstContainer(worker).Name):
		return failure("its worker %s was lost", worker.Name), ""
	case err != nil:
		return nil, "cannot run the command in its worker: " + err.Error()
	case s.Attempt.Stop == nil:
		d.unheard = !d.reached(d.start(s, firstContainer(worker), d.now.Add(hearPatience))) || d.unheard
	}
	return nil, ""
}

// dismissWorkers ends the workers whose steps have ended. Their pods stay for their logs, as a step's own pod does.
func (d *driver) dismissWorkers(ctx context.Context) {
	for _, worker := range d.Workers.ClaimedBy(d.work.Owner) {
		if s := d.byName[worker.Step]; s != nil && s.Attempt != nil && (s.Attempt.PodUID == worker.UID || s.Attempt.PodUID == "" && worker.Attempt == d.podName(s)) {
			continue
		}
		overdue := worker.Outlived || d.reached(d.Scripts.dismiss(worker, d.work.Owner, d.now).Add(dismissPatience))
		pod := &corev1.Pod{}
		if overdue && d.Tenants.Client.Get(ctx, client.ObjectKey{Namespace: worker.Namespace, Name: worker.Pod}, pod) == nil {
			d.halt(ctx, pod, false)
		}
	}
}
