package apply

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

// rightsLag is how long a refusal for lack of rights may be a role that the API server has not caught up with.
const rightsLag = 3 * time.Second

var (
	immutability = regexp.MustCompile(`immutable|may not change|may not be changed|cannot change|cannot be changed|` +
		`updates to statefulset spec|pod updates may not|updates to \w+ are forbidden`)
	lackOfRights = regexp.MustCompile(`cannot \w+ resource|attempting to grant RBAC`)
)

// verdictError is a failure that is worded already.
type verdictError struct {
	verdict health.Verdict
}

func (e *verdictError) Error() string {
	return e.verdict.Message
}

// PodRefusal words the failure of a request about the pods that a kind makes by itself, and has it retried.
func (s *Session) PodRefusal(err error) health.Verdict {
	verdict := s.verdictOn(&Object{Ref: assignment.Ref{Kind: "Pod", Namespace: s.Owner.Namespace}}, err)
	s.RecheckIn(verdict.RecheckIn)
	return verdict
}

// verdictOn words the failure of a request, and has it retried.
func (s *Session) verdictOn(object *Object, err error) health.Verdict {
	s.summary.Retry = true
	if worded, ok := errors.AsType[*verdictError](err); ok {
		return worded.verdict
	}
	status, answered := kube.StatusOf(err)
	if !answered {
		s.summary.broken = err
		return health.Progressing("the API server did not answer")
	}
	message := messageOf(status, object)
	switch {
	case apierrors.IsConflict(err), apierrors.IsTooManyRequests(err), apierrors.IsTimeout(err), apierrors.IsServerTimeout(err):
		return health.Progressing("the API server asked to try again")
	case kube.LacksNamespace(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return health.Progressing("waiting for the namespace %s", object.Ref.Namespace)
	case (apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)) && object.Unstructured != nil:
		return s.missingKind(object.Unstructured)
	case overQuota(err):
		return health.Degraded(health.ReasonQuotaExceeded, "%s", kube.Words(status))
	case apierrors.IsForbidden(err):
		return s.forbidden(object.Ref, status, message)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err), kube.Misfit(status):
		return health.Failed("Invalid", "%s", message)
	}
	return health.Degraded("ApplyFailed", "%s", message)
}

func (s *Session) forbidden(ref assignment.Ref, status metav1.Status, message string) health.Verdict {
	seen, now := s.sighting(ref), s.Health.Clock.Now()
	if seen.refusedFrom.IsZero() {
		seen.refusedFrom = now
	}
	if s.Owner.Namespace != "" && lackOfRights.MatchString(status.Message) {
		message = fmt.Sprintf("%s; the cluster's owner grants tenants more with a ClusterRole labelled %s=true",
			text.Clip(kube.Words(status), text.MaxMessage/2), v1alpha1.LabelAggregateToTenant)
	}
	if lag := seen.refusedFrom.Add(rightsLag).Sub(now); lag > 0 {
		verdict := health.Progressing("%s", message)
		verdict.RecheckIn = lag
		return verdict
	}
	return health.Failed("Forbidden", "%s", message)
}

func causesOf(status metav1.Status) []metav1.StatusCause {
	if status.Details == nil {
		return nil
	}
	return status.Details.Causes
}

// messageOf returns the API server's words. Those can quote the object, so of a confidential one it names fields only.
func messageOf(status metav1.Status, object *Object) string {
	words := kube.Words(status)
	if object.Unstructured != nil && assignment.Confidential(object.Unstructured) {
		words = kube.DiscreetWords(status)
	}
	return kube.WithPodSecurityAdvice(words, object.Ref.Namespace)
}

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// changesImmutable reports whether an update was refused for a field that cannot change. Most Invalid errors are not
// that, and none of those is a reason to recreate anything.
func changesImmutable(err error) bool {
	status, _ := kube.StatusOf(err)
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(status), blamesImmutable)
}

// blamesImmutable is false for an admission policy's denial, which has no field and may use any words.
func blamesImmutable(cause metav1.StatusCause) bool {
	return cause.Field != "" && immutability.MatchString(kube.Complaint(cause))
}

// immutable names the fields that an update cannot change.
func (s *Session) immutable(object *Object, current *live.Object, err error) error {
	status, _ := kube.StatusOf(err)
	var fields []string
	for _, cause := range causesOf(status) {
		if !blamesImmutable(cause) {
			continue
		}
		// For a StatefulSet, a claim or a pod, the API server blames the whole spec.
		if precise := frozenDifferences(object, current); cause.Field == "spec" && len(precise) > 0 {
			fields = append(fields, precise...)
		} else {
			fields = append(fields, cmp.Or(kube.FieldOf(cause), "a field"))
		}
	}
	advice := "undo the change, or delete the object on this cluster"
	if s.Owner.Kind != assignment.KindApp && !s.adopted(current) && !catalog.Kept(current.Unstructured) {
		advice = fmt.Sprintf("undo the change, or give the manifest the annotation %s: \"true\"", v1alpha1.AnnotationRecreate)
	}
	return &verdictError{health.Failed("ImmutableField", "%s cannot be changed; %s", text.List(slices.Compact(fields), 5), advice)}
}

func frozenDifferences(object *Object, current *live.Object) []string {
	return slices.DeleteFunc(differences(object.Unstructured, current.Unstructured, false), func(path string) bool {
		changeable := []string{"spec.replicas", "spec.template", "spec.updateStrategy", "spec.minReadySeconds", "spec.ordinals",
			"spec.revisionHistoryLimit", "spec.persistentVolumeClaimRetentionPolicy"}
		return !strings.HasPrefix(path, "spec.") || slices.ContainsFunc(changeable, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
}
