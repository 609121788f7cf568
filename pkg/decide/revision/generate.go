package revision

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// LabelGeneratedFor marks a Secret that the hub made for a resource, by the resource's owner ID.
const LabelGeneratedFor = "nave.dev/generated-for"

// ReasonSecretsHeld means that a spoke runs an App with generated values that the hub may not have.
const ReasonSecretsHeld = "SecretsHeld"

const defaultSecretLength = 32

// Holding is an order that a cluster keeps running, and that this hub did not give.
type Holding struct {
	Cluster string
	v1alpha1.HeldOrder
}

// Generated is a generated Secret as the hub has it.
type Generated struct {
	Name string
	// Copy is what the spokes call a copy with the hub's values.
	Copy string
	// Recovered names the copies whose values somebody has brought back, or given up.
	Recovered []string
}

func generatedOf(app v1alpha1.ResourceID, source kinds.Source, secret *unstructured.Unstructured) (Generated, error) {
	name, err := kinds.CopyName(app.Name, snapshotOf(secret.DeepCopy(), source))
	return Generated{Name: source.Name, Copy: name, Recovered: Recovered(secret)}, err
}

// Recovered reads the annotation that `nave secrets recover` puts on a generated Secret.
func Recovered(secret metav1.Object) []string {
	return strings.FieldsFunc(secret.GetAnnotations()[v1alpha1.AnnotationRecovered], func(r rune) bool { return r == ',' })
}

// Endangers returns a Problem if replacing what a cluster holds could delete the last copy of generated values.
func (d Draft) Endangers(app v1alpha1.ResourceID, holding Holding) *kinds.Problem {
	// With sources that could not all be read, there is nothing to compare with.
	if d.Revision == nil && d.Sources == nil && (len(holding.Secrets) > 0 || (!holding.Described && app.Kind == assignment.KindApp)) {
		return d.Problem
	}
	for _, secret := range d.Generated {
		if !holding.Described && len(secret.Recovered) == 0 {
			return secretsHeld(app, holding.Cluster, "may run other values of the generated Secret "+secret.Name+" than the hub has, so a resume does not overrule it")
		}
		if slices.ContainsFunc(holding.Secrets, func(name string) bool {
			return kinds.IsCopyOf(name, app.Name, secret.Name) && name != secret.Copy && !slices.Contains(secret.Recovered, name)
		}) {
			return secretsHeld(app, holding.Cluster, "runs other values of the generated Secret "+secret.Name+" than the hub has, so a resume does not overrule it")
		}
	}
	return nil
}

func secretsHeld(app v1alpha1.ResourceID, cluster, state string) *kinds.Problem {
	return &kinds.Problem{Reason: ReasonSecretsHeld, Message: fmt.Sprintf(
		"%s %s; to bring the running values back to the hub, run `nave secrets recover app/%s -n %s --cluster %[1]s`", cluster, state, app.Name, app.Namespace)}
}

// checkNotHeld returns a Problem if a spoke may have values for a Secret that the hub is about to make up.
func (h Hub) checkNotHeld(secret *unstructured.Unstructured, name string, history *History) error {
	if h.Holdings == nil || len(Recovered(secret)) > 0 {
		return nil
	}
	for _, holding := range h.Holdings() {
		if history.Get(holding.Revision) == nil {
			return secretsHeld(history.id, holding.Cluster, "already runs this App, so the hub makes up no values for the generated Secret "+name)
		}
	}
	return nil
}

// generate gives a Secret the keys that it lacks, and makes it if need be. A value that was lost comes back from the
// history, or else from the spokes by hand, so that none is ever made twice.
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
		if err == nil && value == "" {
			err = h.checkNotHeld(secret, source.Name, history)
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
