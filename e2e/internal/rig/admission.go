package rig

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/flow"
)

const admissionAPI = "admissionregistration.k8s.io/v1"

// probeRule lets a test see that a policy or a webhook is in force, by a dry run of a ConfigMap of its name.
const probeRule = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}"

// ruleFor matches the creation and the update of a resource, given as in "assignments.nave.dev".
func ruleFor(resource string) string {
	plural, group, _ := strings.Cut(resource, ".")
	return fmt.Sprintf("{apiGroups: ['%s'], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: ['%s']}", group, plural)
}

// ofTest is true in CEL for what belongs to the test's namespace, Assignments included, and for the probe.
func (s Scene) ofTest(probe string) string {
	return fmt.Sprintf("request.resource.resource == 'configmaps' ? request.name == '%s' : (request.namespace == '%s' || request.name.contains('.%[2]s.'))",
		probe, s.Namespace)
}

func (s Scene) awaitProbe(probe string) {
	s.T.Helper()
	Eventually(s.T, func() error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: probe}}
		return Fails(s.Client().Create(s.T.Context(), object, client.DryRunAll), probe)
	})
}

// AwaitRefusal repeats a dry run of kubectl until it fails with the words. An API server compiles its policies once a second, so
// those of `nave init` may not be in force when a test starts.
func (s Scene) AwaitRefusal(input, words string, args ...string) {
	s.T.Helper()
	Eventually(s.T, func() error {
		_, err := s.TryKubectl(input, append(args, "--dry-run=server")...)
		return Fails(err, words)
	})
}

func (s Scene) removal(objects ...client.Object) func() {
	remove := sync.OnceFunc(func() {
		for _, object := range objects {
			Must(s.T, s.Client().Delete(context.WithoutCancel(s.T.Context()), object))
		}
	})
	s.T.Cleanup(remove)
	return remove
}

// Deny has an admission policy refuse the test's writes of a resource with some words, until lift is called.
func (s Scene) Deny(resource, words string) (lift func()) {
	s.T.Helper()
	named := metav1.ObjectMeta{Name: "deny-" + rand.String(8)}
	s.Apply(flow.Documents(
		flow.Object(admissionAPI, "ValidatingAdmissionPolicy", named.Name, fmt.Sprintf(
			"spec: {matchConstraints: {resourceRules: [%s, %s]}, validations: [{expression: %q, message: %q}]}",
			ruleFor(resource), probeRule, "!("+s.ofTest(named.Name)+")", words)),
		flow.Object(admissionAPI, "ValidatingAdmissionPolicyBinding", named.Name, "spec: {policyName: "+named.Name+", validationActions: [Deny]}")))
	s.awaitProbe(named.Name)
	return s.removal(
		&admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named}, &admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: named})
}

// Stall has a webhook keep the test's writes of a resource waiting until lift is called, or until the API server gives a write
// up after 30 s. waiting counts those that wait now, and failed those that were given up. Each of only is a CEL expression
// that a write must meet as well.
func (s Scene) Stall(resource string, only ...string) (waiting, failed *atomic.Int32, lift func()) {
	s.T.Helper()
	named, lifted := metav1.ObjectMeta{Name: "stall-" + rand.String(8)}, make(chan struct{})
	waiting, failed = &atomic.Int32{}, &atomic.Int32{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: review.Request.Name != named.Name}
		if review.Response.Allowed {
			waiting.Add(1)
			defer waiting.Add(-1)
			select {
			case <-lifted:
			case <-r.Context().Done():
				failed.Add(1)
			}
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.T.Cleanup(server.Close)
	condition := s.ofTest(named.Name)
	for _, expression := range only {
		condition += " && (" + expression + ")"
	}
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.Apply(flow.Object(admissionAPI, "ValidatingWebhookConfiguration", named.Name, fmt.Sprintf(`webhooks: [{
  name: %s.test.example, clientConfig: {url: %q, caBundle: %q}, rules: [%s, %s], matchConditions: [{name: test, expression: %q}],
  admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30}]`, named.Name, server.URL, authority, ruleFor(resource), probeRule, condition)))
	s.removal(&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: named})
	lift = sync.OnceFunc(func() { close(lifted) })
	s.T.Cleanup(lift)
	s.awaitProbe(named.Name)
	return waiting, failed, lift
}
