package revision

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/internal/names"
	"nave.dev/nave/pkg/kinds"
)

// LabelGeneratedFor marks a Secret that the hub made for a resource, by the resource's owner ID.
const LabelGeneratedFor = "nave.dev/generated-for"

const defaultSecretLength = 32

// generate gives a Secret the keys that it lacks, and makes it if need be. A value that was lost comes back from the
// history, so that none is ever made twice.
func (h Hub) generate(ctx context.Context, source kinds.Source, secret *unstructured.Unstructured, history *History) (*unstructured.Unstructured, error) {
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	if data == nil {
		data = map[string]string{}
	}
	before := len(data)
	for _, key := range source.Generate.Keys {
		if _, present := data[key]; present {
			continue
		}
		value, err := earlierValue(ctx, history, source, key)
		if err != nil {
			return nil, err
		}
		data[key] = cmp.Or(value, randomValue(int(cmp.Or(source.Generate.Length, defaultSecretLength))))
	}
	if len(data) == before {
		return secret, nil
	}
	patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if err := unstructured.SetNestedStringMap(secret.Object, data, "data"); err != nil {
		return nil, err
	}
	if secret.GetResourceVersion() != "" {
		return secret, h.Client.Patch(ctx, secret, patch)
	}
	secret.SetNamespace(source.Namespace)
	secret.SetName(source.Name)
	secret.SetLabels(map[string]string{LabelGeneratedFor: names.OwnerID(history.id)})
	secret.Object["type"] = string(corev1.SecretTypeOpaque)
	return secret, h.Client.Create(ctx, secret)
}

// earlierValue returns a key's value in base64 from the newest revision that has it, or nothing.
func earlierValue(ctx context.Context, history *History, source kinds.Source, key string) (string, error) {
	for _, revision := range history.revisions {
		content, err := contentOf(ctx, revision)
		if err != nil {
			return "", err
		}
		for _, snapshot := range source.Among(content.Sources) {
			if value, found, _ := unstructured.NestedString(snapshot.Object, "data", key); found {
				return value, nil
			}
		}
	}
	return "", nil
}

// randomValue returns, in base64, letters and digits: those need no quoting in a URL, a shell or a config file.
func randomValue(length int) string {
	var value strings.Builder
	for value.Len() < length {
		value.WriteString(rand.Text())
	}
	return base64.StdEncoding.EncodeToString([]byte(value.String()[:length]))
}
