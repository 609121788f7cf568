package kinds

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/internal/wire"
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

// RenderSession makes a Session's payload out of the objects that the hub has of its sources.
func RenderSession(session *v1alpha1.Session, found []*unstructured.Unstructured) (parcel.Parcel, error) {
	spec := session.Spec
	payload := wire.Session{
		Pool: spec.PoolName, Created: session.CreationTimestamp, Command: spec.Command, Env: spec.Env, Once: spec.Once, ReplaceWorker: spec.ReplaceWorker,
		TTL:            ptr.Deref(spec.TTL, metav1.Duration{Duration: defaultTTL}),
		PendingTimeout: metav1.Duration{Duration: PendingTimeout(session)},
	}
	contents := map[string]any{}
	for i, source := range SessionSources(session) {
		file, secrets := spec.Files[i], source.Among(found)
		if len(secrets) == 0 {
			return parcel.Parcel{}, problemf(ReasonSourceMissing, "files[%d]: the hub has no Secret %s in the namespace %s", i, file.SecretName, session.Namespace)
		}
		content, has, _ := unstructured.NestedString(secrets[0].Object, "data", file.Key)
		if !has {
			return parcel.Parcel{}, problemf(ReasonSourceMissing, "files[%d]: the Secret %s has no key %s", i, file.SecretName, file.Key)
		}
		payload.Files, contents[strconv.Itoa(i)] = append(payload.Files, file.Path), content
	}
	encoded, err := json.Marshal(payload)
	if err != nil {
		return parcel.Parcel{}, fmt.Errorf("encode the payload: %w", err)
	}
	rendered := parcel.Parcel{Spec: encoded}
	if len(contents) > 0 {
		rendered.Objects = []*unstructured.Unstructured{{Object: map[string]any{"apiVersion": "v1", "kind": podspec.Secret, "data": contents}}}
	}
	return rendered, nil
}
