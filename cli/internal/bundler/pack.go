package bundler

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
)

// Client-side `kubectl apply` copies each document into an annotation, which can hold 256 KiB.
const (
	// maxInline leaves room for the rest of the spec, and for what a user adds to it.
	maxInline = 128 << 10

	// maxPart takes 240 KiB as base64.
	maxPart = 180 << 10

	// maxParts is the limit of manifestsFrom.
	maxParts = 1024
)

// pack puts Secrets in Secret parts, and the other objects inline if they all fit, or else in ConfigMap parts.
func pack(id v1alpha1.ResourceID, namespace string, objects []manifest.Object) (inline []v1alpha1.Manifest, parts []*unstructured.Unstructured, err error) {
	var (
		public, secret [][]byte
		size           int
		fits           = true
	)
	for _, object := range objects {
		encoded := object.Line()
		if object.IsSecret() {
			secret = append(secret, encoded)
			continue
		}
		public, size = append(public, encoded), size+annotationSize(encoded)
		fits = fits && size <= maxInline && survivesInline(object)
	}
	if err := checkLimits(slices.Concat(public, secret)); err != nil {
		return nil, nil, err
	}
	p := packer{id: id, namespace: namespace}
	if fits {
		for _, encoded := range public {
			inline = append(inline, v1alpha1.Manifest{RawExtension: runtime.RawExtension{Raw: encoded}})
		}
	} else {
		parts = p.parts("ConfigMap", "binaryData", public)
	}
	parts = append(parts, p.parts("Secret", "data", secret)...)
	if len(parts) > maxParts {
		return nil, nil, fmt.Errorf("%w: it needs %d parts, and can have %d", manifest.ErrTooLarge, len(parts), maxParts)
	}
	return inline, parts, nil
}

// annotationSize returns the room that JSON takes once kubectl has escaped its <, > and &.
func annotationSize(encoded []byte) int {
	var escaped bytes.Buffer
	json.HTMLEscape(&escaped, encoded)
	return escaped.Len()
}

// checkLimits reads the objects as the hub will. Escapes and base64 can make input grow past a limit.
func checkLimits(lines [][]byte) error {
	_, err := new(manifest.Reader).Read("the manifests as JSON", bytes.NewReader(slices.Concat(lines...)))
	return err
}

// survivesInline reports whether an object stays the same on its way through YAML, kubectl and the hub's API server.
func survivesInline(object manifest.Object) bool {
	metadata, _ := object.Object["metadata"].(map[string]any)
	for field := range metadata {
		if !slices.Contains([]string{"name", "namespace", "labels", "annotations", "finalizers"}, field) {
			return false
		}
	}
	return isPlain(object.Object)
}

// isPlain is false for a null, which kubectl's patches take as a request to delete, and for the key "<<", which YAML
// reads back as a merge.
func isPlain(value any) bool {
	switch value := value.(type) {
	case nil:
		return false
	case []any:
		return !slices.ContainsFunc(value, func(element any) bool { return !isPlain(element) })
	case map[string]any:
		for key, element := range value {
			if key == "<<" || !isPlain(element) {
				return false
			}
		}
	}
	return true
}

type packer struct {
	id        v1alpha1.ResourceID
	namespace string
}

func (p packer) parts(kind, field string, lines [][]byte) []*unstructured.Unstructured {
	var parts []*unstructured.Unstructured
	for _, together := range group(lines) {
		pieces := slices.Collect(slices.Chunk(assignment.Compress(slices.Concat(together...)), maxPart))
		for i, piece := range pieces {
			parts = append(parts, p.part(kind, field, assignment.ManifestsKey(i+1, len(pieces)), piece))
		}
	}
	return parts
}

// group gathers consecutive lines that fit in one part. It compresses each line alone, which overstates their size.
func group(lines [][]byte) [][][]byte {
	var groups [][][]byte
	room := 0
	for _, line := range lines {
		size := len(assignment.Compress(line))
		if size > room {
			groups, room = append(groups, nil), maxPart
		}
		groups[len(groups)-1], room = append(groups[len(groups)-1], line), room-size
	}
	return groups
}

func (p packer) part(kind, field, key string, data []byte) *unstructured.Unstructured {
	const digits = 20
	partOf := names.OwnerID(p.id)
	part := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       kind,
		"immutable":  true,
		field:        map[string]any{key: base64.StdEncoding.EncodeToString(data)},
	}}
	part.SetName(names.Fit(p.id.Name, "-part-"+names.Hash(digits, []byte(partOf), []byte(key), data)))
	part.SetNamespace(p.namespace)
	part.SetLabels(map[string]string{v1alpha1.LabelPartOf: partOf})
	return part
}
