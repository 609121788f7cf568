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

// rightsLag is how long the API server may take to notice a new role. Until then, a Forbidden answer counts as progress.
const rightsLag = 3 * time.Second

var immutability = regexp.MustCompile(`immutable|may not change|may not be changed|cannot change|cannot be changed|` +
	`updates to statefulset spec|pod updates may not|updates to \w+ are forbidden`)

// verdictError is a failure that already has its verdict.
type verdictError struct {
	verdict health.Verdict
}

func (e *verdictError) Error() string {
	return e.verdict.Message
}

// PodRefusal returns the verdict on a failed request about a pod that is in no inventory, and asks for a retry.
func (s *Syncer) PodRefusal(err error) health.Verdict {
	verdict := s.verdictOn(&Object{Ref: assignment.Ref{Kind: "Pod", Namespace: s.Owner.Namespace}}, err)
	s.RecheckIn(verdict.RecheckIn)
	return verdict
}

// verdictOn returns the verdict on a failed request, and asks for a retry.
func (s *Syncer) verdictOn(object *Object, err error) health.Verdict {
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
		return s.forbidden(object.Ref, err, status, message)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err), kube.Misfit(status):
		return health.Failed("Invalid", "%s", message)
	}
	return health.Degraded("ApplyFailed", "%s", message)
}

func (s *Syncer) forbidden(ref assignment.Ref, err error, status metav1.Status, message string) health.Verdict {
	seen, now := s.memoryOf(ref), s.Health.Clock.Now()
	if seen.refusedFrom.IsZero() {
		seen.refusedFrom = now
	}
	if s.Owner.Namespace != "" && lacksRights(err) {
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

func causesOf(err error) []metav1.StatusCause {
	status, _ := kube.StatusOf(err)
	if status.Details == nil {
		return nil
	}
	return status.Details.Causes
}

// messageOf returns the API server's message. That can quote the object, so for a confidential object it only names the fields.
func messageOf(status metav1.Status, object *Object) string {
	words := kube.Words(status)
	if object.Unstructured != nil && assignment.Confidential(object.Unstructured) {
		words = kube.DiscreetWords(status)
	}
	return kube.WithPodSecurityAdvice(words, object.Ref.Namespace)
}

// lacksRights is also true if a role or a binding would grant more than the tenant has.
func lacksRights(err error) bool {
	return kube.LacksRight(err) || strings.Contains(err.Error(), "attempting to grant RBAC")
}

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// changesImmutable reports whether an update was refused because a field cannot change. No other Invalid error is a reason to
// recreate an object.
func changesImmutable(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(err), blamesImmutable)
}

// blamesImmutable is false for an admission policy's denial, which has no field and may use any words.
func blamesImmutable(cause metav1.StatusCause) bool {
	return cause.Field != "" && immutability.MatchString(kube.Complaint(cause))
}

// immutable names the fields that an update cannot change.
func (s *Syncer) immutable(object *Object, current *live.Object, err error) error {
	var fields []string
	for _, cause := range causesOf(err) {
		if !blamesImmutable(cause) {
			continue
		}
		// For a StatefulSet, a PersistentVolumeClaim or a pod, the API server blames the whole spec.
		if precise := frozenDifferences(object, current); cause.Field == "spec" && len(precise) > 0 {
			fields = append(fields, precise...)
		} else {
			fields = append(fields, cmp.Or(kube.FieldOf(cause), "a field"))
		}
	}
	advice := "undo the change, or delete the object on this cluster"
	if !s.Generated && !s.adopted(current) && !catalog.Kept(current.Unstructured) {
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
