package kinds

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/text"
)

const (
	defaultTTL            = time.Hour
	defaultPendingTimeout = 5 * time.Minute
)

// PendingTimeout returns how long a Session may wait for a worker.
func PendingTimeout(session *v1alpha1.Session) time.Duration {
	return ptr.Deref(session.Spec.PendingTimeout, metav1.Duration{Duration: defaultPendingTimeout}).Duration
}

// SessionSources says which hub objects a Session's payload is made from.
func SessionSources(session *v1alpha1.Session) (sources []Source) {
	for _, file := range session.Spec.Files {
		sources = append(sources, followedSource(podspec.Secret, session.Namespace, file.SecretName))
	}
	return sources
}

// RenderSession makes a Session's payload, for a spoke that knows the Session by uid. files are the objects that SessionFiles gave.
func RenderSession(session *v1alpha1.Session, uid types.UID, files []*unstructured.Unstructured) (assignment.Encoded, error) {
	spec := session.Spec
	payload := assignment.Session{
		UID: uid, Pool: spec.PoolName, Created: session.CreationTimestamp,
		Command: spec.Command, Env: spec.Env, Once: spec.Once, ReplaceWorker: spec.ReplaceWorker,
		TTL:            ptr.Deref(spec.TTL, metav1.Duration{Duration: defaultTTL}),
		PendingTimeout: metav1.Duration{Duration: PendingTimeout(session)},
	}
	for _, file := range spec.Files {
		payload.Files = append(payload.Files, file.Path)
	}
	encoded := text.JSON(payload)
	owner := assignment.SharesOf(idOf(assignment.KindSession, session))
	if bare, err := assignment.Encode(owner, assignment.Content{Spec: encoded}); err != nil || len(bare.Parts) > 0 {
		return assignment.Encoded{}, problemf(ReasonInvalidSpec, "command and env are over the limit of 128 KiB")
	}
	return assignment.Encode(owner, assignment.Content{Spec: encoded, Objects: files})
}

// SessionFiles makes the payload's objects, out of those that the hub has of the Session's sources.
func SessionFiles(session *v1alpha1.Session, found []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	contents := map[string]any{}
	for i, source := range SessionSources(session) {
		file, secrets := session.Spec.Files[i], source.Among(found)
		if len(secrets) == 0 {
			return nil, problemf(ReasonSourceMissing, "files[%d]: the hub has no Secret %s in the namespace %s", i, file.SecretName, session.Namespace)
		}
		content, has, _ := unstructured.NestedString(secrets[0].Object, "data", file.Key)
		if !has {
			return nil, problemf(ReasonSourceMissing, "files[%d]: the Secret %s has no key %s", i, file.SecretName, file.Key)
		}
		contents[strconv.Itoa(i)] = content
	}
	if len(contents) == 0 {
		return nil, nil
	}
	return []*unstructured.Unstructured{{Object: map[string]any{"apiVersion": "v1", "kind": podspec.Secret, "data": contents}}}, nil
}
