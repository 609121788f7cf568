package manifest

import (
	"encoding/base64"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
)

func part(kind string, data map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"kind": kind, "metadata": map[string]any{"name": "p"}, "data": data}}
}

func piece(number int, text string) *unstructured.Unstructured {
	return part("Secret", map[string]any{assignment.ManifestsKey(number, 3): base64.StdEncoding.EncodeToString([]byte(text))})
}

func TestJoinPartsTakesPiecesAndHandMadeParts(t *testing.T) {
	byHand := part("ConfigMap", map[string]any{"z.yaml": "z", "a": "a"})
	byHand.Object["binaryData"] = map[string]any{"m": "bQ=="}
	got, err := JoinParts([]*unstructured.Unstructured{piece(1, "x"), piece(2, "y"), piece(3, "z"), byHand})
	if err != nil {
		t.Fatal(err)
	}
	want := []Stream{
		{Origin: "Secret p, key manifests.json.gz.piece-1-of-3", Secret: true, Data: []byte("xyz")},
		{Origin: "ConfigMap p, key a", Data: []byte("a")},
		{Origin: "ConfigMap p, key m", Data: []byte("m")},
		{Origin: "ConfigMap p, key z.yaml", Data: []byte("z")},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestJoinPartsNeverGoesOnWithoutContent(t *testing.T) {
	for want, parts := range map[string][]*unstructured.Unstructured{
		"the piece before it is missing": {piece(2, "y"), piece(3, "z")},
		"piece 2 of 3 is missing":        {piece(1, "x"), piece(3, "z")},
		"piece 3 of 3 is missing":        {piece(1, "x"), piece(2, "y")},
		"the part is empty":              {part("ConfigMap", nil)},
		"is not base64":                  {part("Secret", map[string]any{"a": "!"})},
	} {
		_, err := JoinParts(parts)
		wantError(t, err, want)
	}
}
