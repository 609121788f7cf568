// Package manifest reads, cleans and checks the Kubernetes objects that a bundle carries.
//
// Its input is untrusted and may hold Secrets: memory is bounded, and no error quotes a Secret's content.
package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is a manifest, and where it was read.
type Object struct {
	*unstructured.Unstructured

	// Origin says where to find the manifest, as in "app.yaml, document 3".
	Origin string
}

// Errorf returns an error that names the object and its origin.
func (o Object) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", o.Describe(), fmt.Errorf(format, args...))
}

// Describe names the object and its origin, as in "app.yaml, document 3: Service web".
func (o Object) Describe() string {
	return fmt.Sprintf("%s: %s %s", o.Origin, clip(o.GetKind()), clip(cmp.Or(o.GetName(), o.GetGenerateName())))
}

// Reader reads the manifests of one bundle, and holds them to MaxBytes and MaxObjects across its calls. The zero value
// is ready. It is not for concurrent use.
type Reader struct {
	// Warn, if set, is told of the first few keys that a map repeats. kubectl takes their last value in silence.
	Warn     func(warning string)
	warnings int

	// origin names the input that is being read.
	origin        string
	used          Size
	objects, work int

	// small marks a SmallReader. stopped is set by any limit, and outgrown by a limit of a SmallReader.
	small, stopped, outgrown bool
}

// Read returns the objects in YAML or JSON, plain or gzipped, with lists flattened. It cleans nothing, and input
// without objects is no error. It reports every bad document, and then returns no objects.
func (r *Reader) Read(origin string, in io.Reader) ([]Object, error) {
	r.origin = origin
	text, err := r.readText(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	var (
		objects  []Object
		problems Problems
		number   int
	)
	for section := range sections(text) {
		for value, err := range r.documents(section) {
			number++
			if err != nil {
				problems.Add(fmt.Errorf("%s, document %d: %w", origin, number, err))
			} else if value != nil {
				objects = append(objects, r.flatten(fmt.Sprintf("%s, document %d", origin, number), value, &problems)...)
			}
			if r.stopped || problems.full() {
				return nil, problems.Err()
			}
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return objects, nil
}

// ErrEmpty means that ReadOne has found no document.
var ErrEmpty = errors.New("is empty")

// ReadOne returns, as JSON, the one document in YAML or JSON that need not be an object of Kubernetes.
func (r *Reader) ReadOne(origin string, in io.Reader) (document []byte, err error) {
	r.origin = origin
	text, err := r.readText(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	for section := range sections(text) {
		for value, err := range r.documents(section) {
			switch {
			case err == nil && value != nil && document != nil:
				err = errors.New("has several documents; put all into one")
			case err == nil && value != nil:
				document, err = json.Marshal(value)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", origin, err)
			}
		}
	}
	if document == nil {
		return nil, fmt.Errorf("%s %w", origin, ErrEmpty)
	}
	return document, nil
}

// flatten returns the object that a value is, or the objects that it lists.
func (r *Reader) flatten(origin string, value any, problems *Problems) (objects []Object) {
	content, _ := value.(map[string]any)
	items, isList := itemsOf(content)
	if !isList {
		r.objects++
		err := checkShape(value)
		if r.objects > MaxObjects {
			err = r.refuse("over %d objects", MaxObjects)
		}
		if err != nil {
			problems.Add(fmt.Errorf("%s: %w", origin, err))
			return nil
		}
		return []Object{{Unstructured: &unstructured.Unstructured{Object: content}, Origin: origin}}
	}
	for i, item := range items {
		if item != nil && !r.stopped && !problems.full() {
			inheritType(item, content)
			objects = append(objects, r.flatten(fmt.Sprintf("%s, item %d", origin, i+1), item, problems)...)
		}
	}
	return objects
}
