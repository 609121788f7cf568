package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/keymutex"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/quantity"
)

const (
	maxDelivery  = 1 << 20
	bodyPatience = 30 * time.Second

	// These limits apply to each Workflow.
	deliveriesASecond = 20
	deliveryBurst     = 200
	pacedWorkflows    = 10_000
)

// reply is an answer to a request. As an error, it is one that the sender may read.
type reply struct {
	code int
	text string
}

func (r reply) Error() string {
	return r.text
}

// errUnsigned is the same whether or not the Workflow exists, so that a stranger cannot find out which Workflows exist.
var errUnsigned = reply{http.StatusUnauthorized, "there is no such webhook, or the signature does not match its secret"}

// webhooks starts a run for each signed delivery.
type webhooks struct {
	hub      client.Client
	cache    client.Reader
	live     client.Reader
	limiters *lru.Cache
	// turns lets each Workflow process one delivery at a time, so that no delivery overwrites another's receipt.
	turns keymutex.KeyMutex
}

func newWebhooks(mgr manager.Manager) webhooks {
	return webhooks{hub: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(), limiters: lru.New(pacedWorkflows), turns: keymutex.NewHashed(pacedWorkflows)}
}

func (h webhooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyPatience))
	r.Body = http.MaxBytesReader(w, r.Body, maxDelivery)
	answer, err := h.deliver(r.Context(), r)
	if refusal, worded := errors.AsType[reply](err); worded {
		answer = refusal
	} else if err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot take a delivery", "path", r.URL.Path)
		answer = reply{http.StatusServiceUnavailable, "the hub could not process the delivery; send it again"}
	}
	http.Error(w, answer.text, answer.code)
}

func (h webhooks) deliver(ctx context.Context, r *http.Request) (reply, error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return reply{http.StatusRequestEntityTooLarge, "the body is over the limit of 1 MiB"}, nil
	} else if err != nil {
		return reply{}, reply{http.StatusBadRequest, "the body did not arrive whole"}
	}
	key := client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	workflow, err := h.find(ctx, key)
	if err != nil {
		return reply{}, err
	}
	rates := h.rateOf(key)
	if err := h.verify(ctx, workflow, rates, r.Header, body); err != nil {
		return reply{}, err
	}
	if !rates.signed.Allow() {
		return reply{http.StatusTooManyRequests, fmt.Sprintf("over %d deliveries a second", deliveriesASecond)}, nil
	}
	payload, err := payloadOf(body)
	if r.Header.Get("X-GitHub-Event") == "ping" || isPing(payload) {
		return reply{http.StatusOK, "the signature is good; a ping starts no run"}, nil
	}
	if err != nil {
		return reply{}, err
	}
	parameters, err := parametersOf(workflow, payload)
	if err != nil {
		return reply{}, err
	}
	// nave's first version identified a delivery by its ID, and a status may still hold hashes of such IDs.
	id := cmp.Or(r.Header.Get("X-GitHub-Delivery"), r.Header.Get("X-Gitea-Delivery"), string(body))
	if earlier := names.Hash(12, []byte(id)); slices.Contains(workflow.Status.Deliveries, earlier) {
		return repeated(workflow.Name + "-" + earlier), nil
	}
	return h.startOnce(ctx, workflow, body, parameters)
}

func (h webhooks) find(ctx context.Context, key client.ObjectKey) (*v1alpha1.Workflow, error) {
	object := writeback.Untyped(assignment.KindWorkflow)
	if err := h.cache.Get(ctx, key, object, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		return nil, errUnsigned
	} else if err != nil {
		return nil, err
	}
	workflow := &v1alpha1.Workflow{}
	if quantity.Convert(object.Object, workflow) != nil || workflow.Spec.Webhook == nil {
		return nil, errUnsigned
	}
	return workflow, nil
}

// deliveryRate bounds the API requests that one Workflow's deliveries cause. Unsigned deliveries cannot lock signed ones
// out: once the reads of the Secret are used up, signatures are checked against the value that was read last.
type deliveryRate struct {
	reads, signed *rate.Limiter
	secret        atomic.Pointer[string]
}

func (h webhooks) rateOf(key client.ObjectKey) *deliveryRate {
	known, _ := h.limiters.Get(key)
	found, _ := known.(*deliveryRate)
	if found == nil {
		found = &deliveryRate{reads: rate.NewLimiter(deliveriesASecond, deliveryBurst), signed: rate.NewLimiter(deliveriesASecond, deliveryBurst)}
		found.secret.Store(new(""))
		h.limiters.Add(key, found)
	}
	return found
}

func (h webhooks) verify(ctx context.Context, workflow *v1alpha1.Workflow, rates *deliveryRate, header http.Header, body []byte) error {
	signature, err := hex.DecodeString(cmp.Or(strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256="), header.Get("X-Gitea-Signature")))
	if err != nil || len(signature) != sha256.Size {
		return errUnsigned
	}
	key := *rates.secret.Load()
	if rates.reads.Allow() {
		var secret corev1.Secret
		if err := h.live.Get(ctx, client.ObjectKey{Namespace: workflow.Namespace, Name: workflow.Spec.Webhook.SecretName}, &secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("read the webhook's Secret: %w", err)
		}
		// A Secret that was made from a file usually ends in a line break, which the sender's settings form drops.
		key = strings.TrimRight(string(secret.Data[workflow.Spec.Webhook.Key]), "\r\n")
		rates.secret.Store(&key)
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(body)
	if key == "" || !hmac.Equal(mac.Sum(nil), signature) {
		return errUnsigned
	}
	return nil
}

// payloadOf takes JSON, bare or as the field payload of a form.
func payloadOf(body []byte) (*unstructured.Unstructured, error) {
	if bytes.HasPrefix(body, []byte("payload=")) {
		if form, err := url.ParseQuery(string(body)); err == nil {
			body = []byte(form.Get("payload"))
		}
	}
	payload := &unstructured.Unstructured{}
	if json.Unmarshal(body, &payload.Object) != nil {
		return payload, reply{http.StatusBadRequest, "the body is not a JSON object"}
	}
	return payload, nil
}

// isPing knows GitHub's ping by its body, since the header that names it is not signed.
func isPing(payload *unstructured.Unstructured) bool {
	return payload.Object["zen"] != nil && payload.Object["hook_id"] != nil
}

func parametersOf(workflow *v1alpha1.Workflow, payload *unstructured.Unstructured) (map[string]string, error) {
	given := map[string]string{}
	for _, field := range workflow.Spec.Webhook.Parameters {
		if path, err := healthrule.ParsePath(field.JSONPath); err == nil {
			if value, found := path.Lookup(payload); found {
				given[field.Name] = value
			}
		}
	}
	_, err := kinds.Parameters(&workflow.Spec, given)
	if err = cmp.Or(kinds.CheckWorkflow(&workflow.Spec), kinds.CheckTriggers(&workflow.Spec), err); err != nil {
		return nil, reply{http.StatusUnprocessableEntity, err.Error()}
	}
	return given, nil
}

func repeated(run string) reply {
	return reply{http.StatusOK, "this delivery has started " + run + " before"}
}

// startOnce stores the receipt after the run has started, so that a failure between the two loses no delivery. If the
// receipt is then missing, the run's name still prevents a second run, and later so does the Workflow's status.
func (h webhooks) startOnce(ctx context.Context, workflow *v1alpha1.Workflow, body []byte, parameters map[string]string) (reply, error) {
	h.turns.LockKey(string(workflow.UID))
	defer func() { _ = h.turns.UnlockKey(string(workflow.UID)) }()
	// The receipt must be stored even if the sender hangs up after the run has started.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bodyPatience)
	defer cancel()
	var stored corev1.Secret
	if err := h.live.Get(ctx, client.ObjectKeyFromObject(assignment.Receipts{}.Secret(workflow)), &stored); client.IgnoreNotFound(err) != nil {
		return reply{}, fmt.Errorf("read the webhook's receipts: %w", err)
	}
	receipts, delivery := assignment.ReceiptsIn(&stored), names.Hash(12, body)
	if receipts.Has(body) {
		return repeated(workflow.Name + "-" + delivery), nil
	}
	answer, err := h.start(ctx, workflow, delivery, parameters)
	if err != nil {
		return reply{}, err
	}
	if err := kube.Apply(ctx, h.hub, receipts.With(body).Secret(workflow), names.FieldManager); err != nil {
		log.FromContext(ctx).Error(err, "Cannot store a delivery's receipt", "workflow", client.ObjectKeyFromObject(workflow))
		answer.text += "; its receipt could not be stored, so it is remembered for the next 500 deliveries only"
	}
	return answer, nil
}

// start names the run after the delivery, so that the API server refuses a second one.
func (h webhooks) start(ctx context.Context, workflow *v1alpha1.Workflow, delivery string, parameters map[string]string) (reply, error) {
	run := &v1alpha1.WorkflowRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workflow.Namespace, Name: workflow.Name + "-" + delivery, Labels: map[string]string{v1alpha1.LabelTrigger: v1alpha1.TriggerWebhook},
		},
		Spec: v1alpha1.WorkflowRunSpec{WorkflowName: workflow.Name, Parameters: parameters},
	}
	switch status := workflow.Status; {
	case slices.Contains(status.Deliveries, delivery):
		return repeated(run.Name), nil
	case status.Queued+status.Running >= decide.MaxUnfinished:
		return reply{}, reply{http.StatusTooManyRequests, fmt.Sprintf("%d runs have not finished, which is the limit", decide.MaxUnfinished)}
	}
	if err := h.hub.Create(ctx, run); apierrors.IsAlreadyExists(err) {
		return repeated(run.Name), nil
	} else if err != nil {
		return reply{}, fmt.Errorf("start the run %s: %w", run.Name, err)
	}
	return reply{http.StatusCreated, "started " + run.Name}, nil
}
