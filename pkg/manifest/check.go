package manifest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/quantity"
)

// identity tells objects apart on a cluster.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

// Check reports why the objects cannot be one Bundle in the namespace or, if the namespace is "", one ClusterBundle.
func Check(objects []Object, namespace string) error {
	var problems Problems
	scopes := ScopesOf(objects)
	origins := make(map[identity]string, len(objects))
	for _, object := range objects {
		id := identity{kind: object.GroupVersionKind().GroupKind(), name: object.GetName()}
		clusterScoped, _ := scopes.ClusterScoped(id.kind)
		if !clusterScoped {
			id.namespace = cmp.Or(object.GetNamespace(), namespace, metav1.NamespaceDefault)
		}
		for _, err := range []error{
			checkIdentity(id), checkScope(id, namespace), cmp.Or(checkServed(object), checkSpelling(id.kind)),
			checkWave(object), checkValues(object), quantity.Check(object.Object),
		} {
			if err != nil {
				problems.Add(object.Errorf("%w", err))
			}
		}
		if first, taken := origins[id]; !taken {
			origins[id] = object.Origin
		} else if id.name != "" {
			problems.Add(object.Errorf("duplicate of %s", first))
		}
	}
	return problems.Err()
}

func checkIdentity(id identity) error {
	switch {
	case id.name == "":
		return errors.New("no metadata.name: generateName would make a new object each time, so give it a name")
	case id.name == "." || id.name == ".." || strings.ContainsAny(id.name, "/%"):
		return errors.New(`a name cannot be "." or "..", or contain "/" or "%"`)
	case strings.ContainsFunc(id.name, unicode.IsControl):
		return errors.New("a name cannot contain control characters")
	case hasDNSName(id.kind) && len(validation.IsDNS1123Subdomain(id.name)) > 0:
		return errors.New(`the name has to be at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end`)
	case len(validation.IsDNS1035Label(strings.ToLower(id.kind.Kind))) > 0:
		return errors.New("the kind is not valid")
	case id.namespace != "" && len(validation.IsDNS1123Label(id.namespace)) > 0:
		return fmt.Errorf("%s is not a valid name for a namespace", clip(id.namespace))
	}
	return nil
}

// hasDNSName is true of the common kinds. Others, such as roles, have looser rules, which their API server enforces.
func hasDNSName(kind schema.GroupKind) bool {
	return (kind.Group == "" && kind.Kind != "Event") || kind.Group == "apps" || kind.Group == "batch"
}

func checkScope(id identity, namespace string) error {
	switch {
	case namespace == "" || id.namespace == namespace:
		return nil
	case id.namespace == "":
		return errors.New("a Bundle cannot hold a cluster-scoped kind: use a ClusterBundle (nave bundle --cluster-scoped)")
	default:
		return fmt.Errorf("its namespace is %s but the Bundle's is %s: move the Bundle (-n), or use a ClusterBundle (nave bundle --cluster-scoped)",
			clip(id.namespace), namespace)
	}
}

func checkWave(object Object) error {
	wave, isText := child(object.Object, "metadata", "annotations")[v1alpha1.AnnotationWave].(string)
	if _, err := strconv.ParseInt(wave, 10, 32); isText && err != nil {
		return fmt.Errorf("%s has to be an integer, not %q", v1alpha1.AnnotationWave, clip(wave))
	}
	return nil
}

// checkValues finds text that YAML has read as a number or a boolean. One such value makes GetLabels or GetAnnotations
// return nothing, and an API server that refuses a Secret for it would quote the value.
func checkValues(object Object) error {
	metadata := child(object.Object, "metadata")
	err := cmp.Or(checkTextMap("metadata.labels", metadata["labels"]), checkTextMap("metadata.annotations", metadata["annotations"]))
	switch object.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "ConfigMap"}:
		return cmp.Or(err, checkTextMap("data", object.Object["data"]))
	case secretGroupKind:
		return cmp.Or(err, checkSecretKeys(object), checkTextMap("stringData", object.Object["stringData"]),
			checkTextMap("data", object.Object["data"]), checkBase64(child(object.Object, "data")))
	}
	return err
}

// checkSecretKeys comes before any check that names a key, because a typo such as {key:value} turns a value into a key.
func checkSecretKeys(secret Object) error {
	for _, field := range []string{"data", "stringData"} {
		for key := range child(secret.Object, field) {
			if len(validation.IsConfigMapKey(key)) > 0 {
				return errors.New(`a key is not valid: keys are made of letters, digits, "-", "_" and "."`)
			}
		}
	}
	return nil
}

func checkTextMap(path string, value any) error {
	entries, isMap := value.(map[string]any)
	if value != nil && !isMap {
		return fmt.Errorf("%s is not a map", path)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, isText := entries[key].(string); !isText && entries[key] != nil {
			return fmt.Errorf("the value of %s in %s is not text: put it in quotes", clip(key), path)
		}
	}
	return nil
}

func checkBase64(data map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if _, err := base64.StdEncoding.DecodeString(textAt(data, key)); err != nil {
			return fmt.Errorf("the value of %s in data is not base64: plain text goes in stringData", clip(key))
		}
	}
	return nil
}
