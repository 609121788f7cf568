package gather

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
)

const (
	// lookupBatch is how many clusters are asked at once.
	lookupBatch = 64
	// maxRounds bounds a chain of lookups that each depend on the answer to the one before.
	maxRounds = 10
	// maxStoredInputs keeps a cluster's inputs under a Secret's limit.
	maxStoredInputs = 900 << 10

	unreachableRetry = 3 * time.Second
	failureRetry     = 30 * time.Second
)

// ErrUnreachable means that a cluster's agent cannot be asked just now.
var ErrUnreachable = errors.New("its agent has no tunnel to the gateway")

// storedInputs is a cluster's ChartInputs, and the Secret that has them.
type storedInputs struct {
	assignment.ChartInputs
	secret *corev1.Secret
}

// answersTo returns what the cluster found when it was last asked, if it has been asked all of the lookups.
func (s *storedInputs) answersTo(lookups []assignment.Lookup) (found []json.RawMessage, all bool) {
	for _, lookup := range lookups {
		i := slices.IndexFunc(s.Answers, func(answer assignment.Answer) bool { return answer.Lookup == lookup })
		if i < 0 {
			return nil, false
		}
		found = append(found, s.Answers[i].Found)
	}
	return found, true
}

// runAll ends each job. A rendering that lacks answers is done again once the cluster has given them.
func (c *chartRun) runAll(ctx context.Context, jobs []*chartJob) error {
	for round := 0; len(jobs) > 0; round++ {
		unanswered := map[*chartJob][]assignment.Lookup{}
		for _, job := range jobs {
			lookups, err := c.advance(ctx, job, round)
			if err != nil {
				return err
			}
			if len(lookups) > 0 {
				unanswered[job] = lookups
			}
		}
		var asking sync.WaitGroup
		for job, lookups := range unanswered {
			asking.Go(func() { c.ask(ctx, job, lookups) })
		}
		asking.Wait()
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(job *chartJob) bool { return unanswered[job] == nil })
	}
	return ctx.Err()
}

// advance ends a job, or else returns the lookups that it waits for.
func (c *chartRun) advance(ctx context.Context, job *chartJob, round int) (_ []assignment.Lookup, err error) {
	job.Preview = c.Ask == nil
	switch waiting := c.Outputs.byKey[job.own].Unanswered; {
	case job.problem != nil || c.recall(job):
		return nil, nil //nolint:nilerr // A problem ends its own job alone.
	case round > maxRounds:
		job.problem = &kinds.Problem{Reason: revision.ReasonChartFailed, Message: fmt.Sprintf("the chart's lookups depend on each other over %d deep, which is the limit", maxRounds)}
		return nil, nil
	case c.Outputs.bytes > 2*maxOutputBytes:
		job.problem = &kinds.Problem{Reason: kinds.ReasonInvalidOverride, Message: fmt.Sprintf(
			"the chart makes over %d MiB of different content for the chosen clusters together; let more clusters share the same values", revision.MaxVariantBytes>>20)}
		return nil, nil
	case job.stored == nil:
		if job.stored, err = c.loadInputs(ctx, job.Cluster.Name); err != nil || len(waiting) > 0 {
			// The cluster did not answer the last time, so there is no need to render in order to learn the questions.
			return waiting, err
		}
	}
	if job.Inputs = job.stored.ChartInputs; !job.Preview {
		job.Inputs.Answers = job.answers
	}
	output, err := c.render(ctx, job)
	switch {
	case err != nil:
		return nil, err
	case job.Preview:
		c.Guessed = c.Guessed || output.Guessed
	case len(output.Unanswered) > 0:
		c.Outputs.put(job.own, source.Output{Unanswered: output.Unanswered})
		return output.Unanswered, nil
	case output.Own && output.Failure == "":
		// What was made up is stored before any cluster can get it, so that it is never made twice.
		if err := c.storeInputs(ctx, job, output.MadeUp); err != nil || job.problem != nil {
			return nil, err
		}
	}
	c.finish(job, output)
	return nil, nil
}

// ask adds the cluster's answers to the job's inputs, or else ends the job for now.
func (c *chartRun) ask(ctx context.Context, job *chartJob, lookups []assignment.Lookup) {
	found, err := []json.RawMessage(nil), ErrUnreachable
	if job.Cluster.Ready {
		found, err = c.Ask(ctx, job.Cluster.Name, lookups)
	}
	if err != nil && !job.Newest {
		if earlier, all := job.stored.answersTo(lookups); all {
			found, err = earlier, nil
		}
	}
	switch {
	case errors.Is(err, ErrUnreachable):
		job.retryAt = c.Now.Add(unreachableRetry)
		job.problem = &kinds.Problem{Reason: revision.ReasonAwaitingCluster, Message: "the chart's lookups wait for the cluster: " + ErrUnreachable.Error()}
	case err != nil:
		job.retryAt = c.Now.Add(failureRetry)
		job.problem = &kinds.Problem{Reason: revision.ReasonLookupFailed, Message: "the chart's lookups have failed: " + text.Clip(err.Error(), text.MaxMessage)}
	default:
		job.stored.Answers = slices.DeleteFunc(job.stored.Answers, func(answer assignment.Answer) bool { return slices.Contains(lookups, answer.Lookup) })
		for i, lookup := range lookups {
			answer := assignment.Answer{Lookup: lookup, Found: found[i]}
			job.answers, job.stored.Answers = append(job.answers, answer), append(job.stored.Answers, answer)
		}
	}
}

// loadInputs takes inputs that are damaged for none. So does a preview by somebody who may not read them.
func (c *chartRun) loadInputs(ctx context.Context, cluster string) (*storedInputs, error) {
	id := c.resource.ID()
	stored := &storedInputs{secret: &corev1.Secret{Type: assignment.ChartInputsType, ObjectMeta: metav1.ObjectMeta{
		Namespace: names.Mailbox(cluster), Name: assignment.ChartInputsName(id), Labels: map[string]string{assignment.LabelInputsOf: names.OwnerID(id)},
	}}}
	err := c.Hub.Get(ctx, client.ObjectKeyFromObject(stored.secret), stored.secret)
	if client.IgnoreNotFound(err) != nil && (c.Ask != nil || !apierrors.IsForbidden(err)) {
		return nil, fmt.Errorf("read the chart's inputs for %s: %w", cluster, err)
	}
	encoded, _ := assignment.Inflate(stored.secret.Data[assignment.ChartInputsKey], 2*maxRounds*assignment.MaxAnswerBytes)
	if json.Unmarshal(encoded, &stored.ChartInputs) != nil {
		stored.ChartInputs = assignment.ChartInputs{}
	}
	return stored, nil
}

// storeInputs keeps what earlier renderings have used too, for a rollback, as long as there is room.
func (c *chartRun) storeInputs(ctx context.Context, job *chartJob, madeUp map[string]json.RawMessage) (err error) {
	all := assignment.ChartInputs{Answers: job.stored.Answers, MadeUp: map[string]json.RawMessage{}}
	maps.Copy(all.MadeUp, job.stored.MadeUp)
	maps.Copy(all.MadeUp, madeUp)
	packed := assignment.Compress(text.JSON(all))
	if len(packed) > maxStoredInputs {
		packed = assignment.Compress(text.JSON(assignment.ChartInputs{Answers: job.Inputs.Answers, MadeUp: madeUp}))
	}
	secret := job.stored.secret
	patch, before := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{}), secret.Data[assignment.ChartInputsKey]
	secret.Data = map[string][]byte{assignment.ChartInputsKey: packed}
	switch {
	case len(packed) > maxStoredInputs:
		job.problem = &kinds.Problem{Reason: revision.ReasonChartFailed, Message: fmt.Sprintf(
			"what the chart looks up and makes up takes over %d KiB when compressed, which is the limit", maxStoredInputs>>10)}
	case bytes.Equal(before, packed):
	case secret.ResourceVersion == "":
		err = c.Hub.Create(ctx, secret)
	default:
		err = c.Hub.Patch(ctx, secret, patch)
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		// One mailbox that is going, or is full, must hold up no other.
		job.retryAt, job.problem = c.Now.Add(failureRetry), &kinds.Problem{Reason: revision.ReasonLookupFailed, Message: "the hub cannot keep the chart's inputs: " + err.Error()}
	} else if err != nil {
		return fmt.Errorf("store the chart's inputs for %s: %w", job.Cluster.Name, err)
	}
	return nil
}
