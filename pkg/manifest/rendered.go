package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/pkg/names"
)

// Notes tell a user what was left out or translated.
type Notes []string

// Add adds a note on an object.
func (n *Notes) Add(object Object, format string, args ...any) {
	*n = append(*n, object.Describe()+": "+fmt.Sprintf(format, args...))
}

// Line returns the object as one line of JSON, with its keys sorted.
func (o Object) Line() []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(o.Object) // The reader makes only what JSON can hold.
	return line.Bytes()
}

// NameGenerated names each object that has only a generateName after its content, so that a new object is made
// when the content changes, and only then.
func NameGenerated(objects []Object, notes *Notes) {
	const digits = 8
	for _, object := range objects {
		if object.GetName() != "" {
			continue
		}
		prefix := object.GetGenerateName()
		name := prefix[:min(len(prefix), validation.DNS1123LabelMaxLength-digits)] + names.Hash(digits, object.Line())
		notes.Add(object, "generateName became the name %s, which changes only with the object's content", name)
		object.SetName(name)
		object.SetGenerateName("")
	}
}

// DefaultNamespace gives a namespace to the objects that need one and have none. A kind of unknown scope gets it too, and a
// cluster ignores it if the kind turns out to have none.
func DefaultNamespace(objects []Object, namespace string) {
	scopes := ScopesOf(objects)
	for _, object := range objects {
		if clusterScoped, _ := scopes.ClusterScoped(object.GroupVersionKind().GroupKind()); clusterScoped {
			object.SetNamespace("")
		} else if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
	}
}

// ChartFile makes a folder a chart.
const ChartFile = "Chart.yaml"

// KustomizationFiles each make a folder a kustomization.
var KustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// IsFile reports whether a file's name is that of manifests.
func IsFile(name string) bool {
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}
