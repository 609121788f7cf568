package assignment

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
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

// Content is content: a document that its kind defines, and objects.
type Content struct {
	Spec    json.RawMessage              `json:"spec,omitempty"`
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
}

// Encoded is an encoded Content.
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

// Encode encodes a parcel. The same parcel for the same holder always gives the same result.
func Encode(holder PartOwner, parcel Content) (Encoded, error) {
	public, rest := Content{Spec: parcel.Spec}, Content{}
	for _, object := range parcel.Objects {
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
		return EncodeInParts(holder, parcel)
	}
	sealed := Encoded{Payload: v1alpha1.Payload{Format: Format}}
	if rest.Objects != nil {
		sealed, err = EncodeInParts(holder, rest)
	}
	sealed.Payload.Inline = string(inline)
	return sealed, err
}

// EncodeInParts encodes a parcel with nothing inline.
func EncodeInParts(holder PartOwner, parcel Content) (Encoded, error) {
	sealed := Encoded{Payload: v1alpha1.Payload{Format: Format}}
	data, err := json.Marshal(parcel)
	if err != nil {
		return Encoded{}, fmt.Errorf("encode content: %w", err)
	}
	if len(data) > maxParts*maxPart {
		return Encoded{}, fmt.Errorf("the content takes %d MiB, over the limit of %d", len(data)>>20, maxParts*maxPart>>20)
	}
	for piece := range slices.Chunk(data, maxPart) {
		part := Part{Name: holder.partName(piece), Data: piece}
		sealed.Parts = append(sealed.Parts, part)
		sealed.Payload.Parts = append(sealed.Payload.Parts, part.Name)
	}
	return sealed, nil
}

// Open decodes a parcel. It refuses what it does not wholly understand with ErrTooNew.
func (s Encoded) Open() (Content, error) {
	if s.Payload.Format > Format {
		return Content{}, fmt.Errorf("format %d was %w", s.Payload.Format, ErrTooNew)
	}
	var rest bytes.Buffer
	for _, part := range s.Parts {
		rest.Write(part.Data)
	}
	var parcel Content
	for _, document := range [][]byte{[]byte(s.Payload.Inline), rest.Bytes()} {
		if len(document) == 0 {
			continue
		}
		var piece Content
		if err := Decode(document, &piece); err != nil {
			return Content{}, err
		}
		if piece.Spec != nil {
			parcel.Spec = piece.Spec
		}
		parcel.Objects = append(parcel.Objects, piece.Objects...)
	}
	if parcel.Spec == nil || slices.Contains(parcel.Objects, nil) {
		return Content{}, ErrMalformed
	}
	return parcel, nil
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

// Digest hashes what an order makes a spoke run. How the hub came to give the order is left out, so that a restored
// hub recognizes what a spoke holds.
func Digest(order v1alpha1.Order) string {
	order.Rollback, order.KeepData, order.Attempt = false, false, ""
	// An Order is plain data, which always encodes.
	data, _ := json.Marshal(order)
	return names.Hash(32, data)
}
