package gather

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const defaultSecretLength = 32

func generatedOf(app v1alpha1.ResourceID, source kinds.Source, secret *unstructured.Unstructured) (revision.Generated, error) {
	name, err := kinds.CopyName(app.Name, snapshotOf(secret.DeepCopy(), source))
	return revision.Generated{Name: source.Name, Copy: name, Recovered: revision.Recovered(secret)}, err
}

// checkNotHeld returns a Problem if a spoke may have values for a Secret that the hub is about to make up.
func (d *drafter) checkNotHeld(secret *unstructured.Unstructured, name string) error {
	for _, holding := range d.holdings {
		if d.history.Get(holding.Revision) == nil && len(revision.Recovered(secret)) == 0 {
			return revision.SecretsHeld(d.id, holding.Cluster, "already runs this App, so the hub makes up no values for the generated Secret "+name)
		}
	}
	return nil
}

// generate returns a source's Secret with all its keys, and creates the Secret if need be. A value that was lost comes back
// from the history, or else from a spoke by `nave secrets recover`, so that no value is ever made twice.
func (d *drafter) generate(ctx context.Context, source kinds.Source) (*unstructured.Unstructured, error) {
	secret := kube.Untyped(source.Kind)
	err := d.read(ctx, source, func(stored *unstructured.Unstructured) error {
		secret = stored
		return nil
	})
	if err != nil {
		return nil, err
	}
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	if data == nil {
		data = map[string]string{}
	}
	before := len(data)
	for _, key := range source.Generate.Keys {
		if _, present := data[key]; present {
			continue
		}
		value, err := d.earlierValue(ctx, source, key)
		if err == nil && value == "" {
			err = d.checkNotHeld(secret, source.Name)
		}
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
		return secret, d.Hub.Patch(ctx, secret, patch)
	}
	secret.SetNamespace(source.Namespace)
	secret.SetName(source.Name)
	secret.SetLabels(map[string]string{assignment.LabelGeneratedFor: names.OwnerID(d.id)})
	secret.Object["type"] = string(corev1.SecretTypeOpaque)
	return secret, d.Hub.Create(ctx, secret)
}

// earlierValue returns a key's value in base64 from the newest revision that has it, or nothing.
func (d *drafter) earlierValue(ctx context.Context, source kinds.Source, key string) (string, error) {
	for _, earlier := range d.history {
		content, err := d.contentOf(ctx, d.id, earlier)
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
