package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
)

// Stream is content that Reader.Read takes whole.
type Stream struct {
	// Origin names the part and its key.
	Origin string

	// Secret is true if any of the data came from a Secret.
	Secret bool

	Data []byte
}

// JoinParts returns the values of a bundle's ConfigMaps and Secrets, part by part as manifestsFrom lists them, and
// sorted by key within a part. A value that spans parts is put together. A missing piece and an empty part are errors, because
// to go on without them would delete their objects.
func JoinParts(parts []*unstructured.Unstructured) ([]Stream, error) {
	var j joiner
	for _, part := range parts {
		values, err := valuesOf(part)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", part.GetKind(), part.GetName(), err)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			origin := fmt.Sprintf("%s %s, key %s", part.GetKind(), part.GetName(), key)
			if err := j.add(key, Stream{Origin: origin, Secret: part.GetKind() == "Secret", Data: values[key]}); err != nil {
				return nil, err
			}
		}
	}
	if j.have < j.want {
		return nil, j.missingPiece()
	}
	return j.streams, nil
}

type joiner struct {
	streams []Stream
	size    Reader

	// have and want count the pieces of the last stream.
	have, want int
}

func (j *joiner) add(key string, value Stream) error {
	if err := j.size.count(Size{bytes: len(value.Data)}); err != nil {
		return fmt.Errorf("%s: %w", value.Origin, err)
	}
	piece, pieces := assignment.ParseManifestsKey(key)
	switch {
	case j.have < j.want && (piece != j.have+1 || pieces != j.want):
		return j.missingPiece()
	case j.have < j.want:
		last := &j.streams[len(j.streams)-1]
		last.Data, last.Secret = append(last.Data, value.Data...), last.Secret || value.Secret
	case piece != 1:
		return fmt.Errorf("%s: the piece before it is missing: %s", value.Origin, listEveryPart)
	default:
		j.streams = append(j.streams, value)
	}
	j.have, j.want = piece, pieces
	return nil
}

const listEveryPart = "manifestsFrom has to list every part, in the same sequence as `nave bundle` printed them"

func (j *joiner) missingPiece() error {
	return fmt.Errorf("%s: piece %d of %d is missing: %s", j.streams[len(j.streams)-1].Origin, j.have+1, j.want, listEveryPart)
}

func valuesOf(part *unstructured.Unstructured) (map[string][]byte, error) {
	var plainField, encodedField string
	switch part.GetKind() {
	case "ConfigMap":
		plainField, encodedField = "data", "binaryData"
	case "Secret":
		plainField, encodedField = "stringData", "data"
	default:
		return nil, errors.New("a part has to be a ConfigMap or a Secret")
	}
	values := map[string][]byte{}
	plain, encoded := child(part.Object, plainField), child(part.Object, encodedField)
	for key := range encoded {
		var err error
		if values[key], err = base64.StdEncoding.DecodeString(textAt(encoded, key)); err != nil {
			return nil, fmt.Errorf("the value of %s is not base64", clip(key))
		}
	}
	for key := range plain {
		values[key] = []byte(textAt(plain, key))
	}
	if len(values) == 0 {
		return nil, errors.New("the part is empty: fill it, or remove it from manifestsFrom")
	}
	return values, nil
}
