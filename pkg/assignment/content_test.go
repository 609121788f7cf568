package assignment_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

func TestSecretAndLargeContentIsNeverInlineAndOpensWhole(t *testing.T) {
	for name, c := range map[string]struct {
		kind  string
		size  int
		parts int
	}{
		"small":  {"ConfigMap", 10, 0},
		"secret": {"Secret", 10, 1},
		"large":  {"ConfigMap", 2 << 20, 3},
	} {
		value := strings.Repeat("z", c.size)
		content := assignment.Content{Spec: []byte("{}"), Objects: []*unstructured.Unstructured{
			{Object: map[string]any{"apiVersion": "v1", "kind": c.kind, "data": value}},
		}}
		encoded, err := assignment.Encode(assignment.PartOwner{}, content)
		if err != nil || len(encoded.Parts) != c.parts || strings.Contains(encoded.Payload.Inline, value) != (c.parts == 0) {
			t.Errorf("%s: got %d parts, %d bytes inline, and %v", name, len(encoded.Parts), len(encoded.Payload.Inline), err)
		}
		if opened, err := encoded.Open(); err != nil || !cmp.Equal(content, opened) {
			t.Errorf("%s: it opened as something else, with %v", name, err)
		}
	}
}

func TestWhatIsNotWhollyUnderstoodIsRefused(t *testing.T) {
	for _, c := range []struct {
		payload v1alpha1.Payload
		want    error
	}{
		{v1alpha1.Payload{Format: assignment.Format + 1, Inline: `{"spec":{}}`}, assignment.ErrTooNew},
		{v1alpha1.Payload{Format: assignment.Format, Inline: `{"spec":{},"novelty":1}`}, assignment.ErrTooNew},
		{v1alpha1.Payload{Format: assignment.Format, Inline: `{"spec":`}, assignment.ErrMalformed},
		{v1alpha1.Payload{Format: assignment.Format}, assignment.ErrMalformed},
	} {
		if _, err := (assignment.Encoded{Payload: c.payload}).Open(); !errors.Is(err, c.want) {
			t.Errorf("%+v: want %v, got %v", c.payload, c.want, err)
		}
	}
}
