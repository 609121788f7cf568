package assignment

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Path leads to a field of an object. A step is the name of a field, the index or the name of a list's item, or Every.
type Path []string

// Every is the step to all the fields of a map, or to all the items of a list.
const Every = "*"

const maxSteps = 32

var (
	pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")
	dottedStep     = regexp.MustCompile(`^(?:\.?\[(?:"([^"]+)"|'([^']+)'|([^\[\]"'=?() ]+))\]|\.([^.\[\]{} ]+))`)
)

// ParsePath reads a path as Kubernetes' errors write it, such as spec.ports[0].name, or else a JSON pointer.
func ParsePath(text string) (Path, error) {
	var path Path
	if pointer, isPointer := strings.CutPrefix(text, "/"); isPointer {
		for step := range strings.SplitSeq(pointer, "/") {
			path = append(path, pointerEscapes.Replace(step))
		}
	} else {
		for rest := "." + strings.TrimPrefix(text, "."); rest != ""; {
			step := dottedStep.FindStringSubmatch(rest)
			if step == nil {
				return nil, errPathSyntax
			}
			path, rest = append(path, strings.Join(step[1:], "")), rest[len(step[0]):]
		}
	}
	if slices.Contains(path, "") {
		return nil, errPathSyntax
	}
	return path, nil
}

var errPathSyntax = errors.New("is no path; write one like spec.replicas, spec.template.spec.containers[main].image, data[\"app.conf\"] or /spec/replicas")

// ParseIgnoredPath is ParsePath for a field that a bundle may leave to others.
func ParseIgnoredPath(text string) (Path, error) {
	path, err := ParsePath(text)
	if err != nil {
		return nil, err
	}
	if len(path) > maxSteps {
		return nil, fmt.Errorf("has over %d steps; name a map that holds the field", maxSteps)
	}
	if strings.ContainsAny(path[0], "/$") || strings.Contains(text, `\`) {
		return nil, errPathSyntax
	}
	identifies := path[0] == "metadata" && (len(path) == 1 || !slices.Contains([]string{"labels", "annotations", "finalizers"}, path[1]))
	if identifies || slices.Contains([]string{"apiVersion", "kind", "status", Every}, path[0]) {
		return nil, errors.New("cannot be ignored; name a label, an annotation, or a field of the object's content such as spec.replicas")
	}
	return path, nil
}
