package assignment

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Format is the version of the encoding that this build writes, and the highest that it reads.
const Format = 1

// AnnotationConfidential marks an object that is no Secret, but came out of one.
const AnnotationConfidential = "nave.dev/confidential"

const (
	maxInline = 128 << 10
	// maxPart keeps a part under a Secret's limit of 1 MiB even if it does not compress.
	maxPart = 900 << 10
	// maxParts leaves room for the largest bundle after JSON's escapes.
	maxParts = 128
)

// ErrTooNew marks content that only a later version of nave understands.
var ErrTooNew = errors.New("written by a newer version of nave")

// Content is what a payload holds: a document that its kind defines, and objects.
type Content struct {
	Spec    json.RawMessage              `json:"spec,omitempty"`
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
}

// Encoded is Content as it is stored. What is small and public is inline in the payload. What is secret or large is in parts:
// immutable Secrets that are named by their hash.
type Encoded struct {
	Payload v1alpha1.Payload
	Parts   []Part
}

// Bytes returns the size of the content, before any compression.
func (s Encoded) Bytes() int {
	size := len(s.Payload.Inline)
	for _, part := range s.Parts {
		size += len(part.Data)
	}
	return size
}

// Large reports whether a payload, which may be nil, has too much content to be inline.
func Large(payload *v1alpha1.Payload) bool {
	return payload != nil && payload.Inline == "" && len(payload.Parts) > 0
}

// Part is one piece of what is not inline.
type Part struct {
	Name string
	Data []byte
}

// Confidential reports whether an object's content must stay out of custom resources, events and logs.
func Confidential(object *unstructured.Unstructured) bool {
	return (object.GetKind() == "Secret" && object.GetAPIVersion() == "v1") ||
		object.GetAnnotations()[AnnotationConfidential] == "true"
}

// Encode always gives the same result for the same content and owner.
func Encode(owner PartOwner, content Content) (Encoded, error) {
	public, rest := Content{Spec: content.Spec}, Content{}
	for _, object := range content.Objects {
		if Confidential(object) {
			rest.Objects = append(rest.Objects, object)
		} else {
			public.Objects = append(public.Objects, object)
		}
	}
	inline, err := json.Marshal(public)
	if err != nil {
		return Encoded{}, fmt.Errorf("encode content: %w", err)
	}
	if len(inline) > maxInline {
		return EncodeInParts(owner, content)
	}
	encoded := Encoded{Payload: v1alpha1.Payload{Format: Format}}
	if rest.Objects != nil {
		encoded, err = EncodeInParts(owner, rest)
	}
	encoded.Payload.Inline = string(inline)
	return encoded, err
}

// EncodeInParts encodes content with nothing inline.
func EncodeInParts(owner PartOwner, content Content) (Encoded, error) {
	encoded := Encoded{Payload: v1alpha1.Payload{Format: Format}}
	data, err := json.Marshal(content)
	if err != nil {
		return Encoded{}, fmt.Errorf("encode content: %w", err)
	}
	if len(data) > maxParts*maxPart {
		return Encoded{}, fmt.Errorf("the content takes %d MiB, over the limit of %d", len(data)>>20, maxParts*maxPart>>20)
	}
	for piece := range slices.Chunk(data, maxPart) {
		part := Part{Name: owner.partName(piece), Data: piece}
		encoded.Parts = append(encoded.Parts, part)
		encoded.Payload.Parts = append(encoded.Payload.Parts, part.Name)
	}
	return encoded, nil
}

// Open decodes the content. It refuses what it does not wholly understand with ErrTooNew.
func (s Encoded) Open() (Content, error) {
	if s.Payload.Format > Format {
		return Content{}, fmt.Errorf("format %d was %w", s.Payload.Format, ErrTooNew)
	}
	var rest bytes.Buffer
	for _, part := range s.Parts {
		rest.Write(part.Data)
	}
	var content Content
	for _, document := range [][]byte{[]byte(s.Payload.Inline), rest.Bytes()} {
		if len(document) == 0 {
			continue
		}
		var piece Content
		if err := Decode(document, &piece); err != nil {
			return Content{}, err
		}
		if piece.Spec != nil {
			content.Spec = piece.Spec
		}
		content.Objects = append(content.Objects, piece.Objects...)
	}
	if content.Spec == nil || slices.Contains(content.Objects, nil) {
		return Content{}, ErrMalformed
	}
	return content, nil
}

// ErrMalformed stands in for a decoder's own error, which may quote secret content.
var ErrMalformed = errors.New("the content is malformed")

// Decode reads JSON strictly: a field that T lacks is ErrTooNew, since dropping it would run something else than
// what was asked for.
func Decode[T any](data []byte, into *T) error {
	unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	if err != nil {
		return ErrMalformed
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%w was %w", unknown[0], ErrTooNew)
	}
	return nil
}

// Digest hashes what an order makes a spoke run. It leaves out the fields that say how the hub came to give the order, so that
// a hub which was restored from a backup recognizes the order that a spoke holds.
func Digest(order v1alpha1.Order) string {
	order.Rollback, order.KeepData, order.Attempt = false, false, ""
	return names.Hash(32, text.JSON(order))
}

// PayloadDigest is equal for payloads of one owner that hold the same. It is empty for none. Stored revisions are named by it.
func PayloadDigest(payload *v1alpha1.Payload) string {
	if payload == nil {
		return ""
	}
	return names.Hash(32, []byte(payload.Inline), []byte(strings.Join(payload.Parts, ",")))
}

// MarkConfidential makes an object Confidential.
func MarkConfidential(object *unstructured.Unstructured) {
	if !Confidential(object) {
		Path{"metadata", "annotations", AnnotationConfidential}.Set(object, "true")
	}
}
