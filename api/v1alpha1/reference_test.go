package v1alpha1_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The comments become the CRDs' descriptions, and so `kubectl explain` and the API reference.
func TestEveryFieldIsDescribed(t *testing.T) {
	describedByTheirTypes := []string{"Spec", "Status", "Items"}
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	files := token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			field, isField := node.(*ast.Field)
			if !isField || field.Tag == nil || len(field.Names) == 0 {
				continue
			}
			if name := field.Names[0].Name; !slices.Contains(describedByTheirTypes, name) && !strings.HasPrefix(field.Doc.Text(), name+" ") {
				t.Errorf("%s: %s needs a comment that starts with its name", files.Position(field.Pos()), name)
			}
		}
	}
}
