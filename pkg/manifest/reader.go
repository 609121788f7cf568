// Package manifest reads, cleans and checks the Kubernetes objects that a bundle carries.
//
// Its input is untrusted and may hold Secrets: memory is bounded, and no error quotes a Secret's content.
package manifest

import (
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is a manifest, and where it was read.
type Object struct {
	*unstructured.Unstructured

	// Origin leads a person to the manifest, as in "app.yaml, document 3".
	Origin string
}

// Errorf returns an error that names the object and its origin.
func (o Object) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", o.Describe(), fmt.Errorf(format, args...))
}

// Describe names the object and its origin, as in "app.yaml, document 3: Service web".
func (o Object) Describe() string {
	name := o.GetName()
	if name == "" {
		name = o.GetGenerateName()
	}
	return fmt.Sprintf("%s: %s %s", o.Origin, clip(o.GetKind()), clip(name))
}

// Reader reads the manifests of one bundle, and holds them to MaxBytes and MaxObjects across its calls. The zero value
// is ready. It is not for concurrent use.
type Reader struct {
	budget budget
	work   int
}

// Warnings tell of input that kubectl takes in silence, but not as it is written, such as a repeated key.
func (r *Reader) Warnings() []string {
	return r.budget.warnings
}

// Read returns the objects in YAML or JSON, plain or gzipped, with lists flattened. It cleans nothing, and input
// without objects is no error. It reports every bad document, and then returns no objects.
func (r *Reader) Read(origin string, in io.Reader) ([]Object, error) {
	r.budget.place = origin
	text, err := readText(in, &r.budget)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	var (
		objects  []Object
		problems Problems
		number   int
	)
	for section := range sections(text) {
		if section.blank() {
			number++
			continue
		}
		for value, err := range section.documents(&r.budget) {
			number++
			at := fmt.Sprintf("%s, document %d", origin, number)
			if err != nil {
				problems.Add(fmt.Errorf("%s: %w", at, err))
			} else if value != nil {
				objects = append(objects, r.flatten(at, value, &problems)...)
			}
			if r.budget.spent || problems.full() {
				return nil, problems.Err()
			}
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return objects, nil
}

// flatten returns the object that a value is, or the objects that it lists.
func (r *Reader) flatten(origin string, value any, problems *Problems) []Object {
	content, isMap := value.(map[string]any)
	if !isMap {
		problems.Add(fmt.Errorf("%s: %w", origin, notAnObject(value)))
		return nil
	}
	items, isList := itemsOf(content)
	if !isList {
		if err := r.budget.addObject(); err != nil {
			problems.Add(fmt.Errorf("%s: %w", origin, err))
			return nil
		}
		if err := checkShape(content); err != nil {
			problems.Add(fmt.Errorf("%s: %w", origin, err))
			return nil
		}
		return []Object{{Unstructured: &unstructured.Unstructured{Object: content}, Origin: origin}}
	}
	var objects []Object
	for i, item := range items {
		if r.budget.spent || problems.full() {
			break
		}
		if item != nil {
			inheritType(item, content)
			objects = append(objects, r.flatten(fmt.Sprintf("%s, item %d", origin, i+1), item, problems)...)
		}
	}
	return objects
}
