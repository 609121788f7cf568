package compat_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/config"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

func TestEveryNameOfEachReleaseIsStillThere(t *testing.T) {
	binary, err := testbed.BuildNave(t.Context())
	rig.Must(t, err)
	present := slices.Concat(fieldNames(t), commandNames(t, binary), goNames(t))
	slices.Sort(present)
	forEachRelease(t, func(t *testing.T, r release) {
		if r.recording("names.txt") {
			rig.Must(t, os.WriteFile(r.path("names.txt"), []byte(strings.Join(present, "\n")+"\n"), 0o644))
		}
		for name := range strings.Lines(string(r.read(t, "names.txt"))) {
			if _, found := slices.BinarySearch(present, strings.TrimSpace(name)); !found {
				t.Errorf("this has gone, or changed: %s", name)
			}
		}
	})
}

// fieldNames stops at Kubernetes' own types, whose fields have no descriptions.
func fieldNames(t *testing.T) (names []string) {
	var walk func(at string, field apiextensionsv1.JSONSchemaProps)
	walk = func(at string, field apiextensionsv1.JSONSchemaProps) {
		if field.Items != nil {
			at, field = at+"[]", *field.Items.Schema
		}
		names = append(names, strings.TrimSpace("field "+at+" "+field.Type))
		for _, value := range field.Enum {
			names = append(names, fmt.Sprintf("field %s = %s", at, value.Raw))
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(field.Properties)), func(p apiextensionsv1.JSONSchemaProps) bool { return p.Description != "" }) {
			return
		}
		for name, child := range field.Properties {
			walk(at+"."+name, child)
		}
	}
	files, err := fs.Glob(config.CRDs, "crd/*.yaml")
	rig.Must(t, err)
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		content, err := config.CRDs.ReadFile(file)
		rig.Must(t, err, yaml.Unmarshal(content, &crd))
		walk(crd.Spec.Names.Kind, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
	return names
}

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(-\w, )?--[\w-]+`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
)

func commandNames(t *testing.T, binary string, command ...string) []string {
	out, err := exec.CommandContext(t.Context(), binary, append(command, "--help")...).Output()
	rig.Must(t, err)
	_, help, _ := strings.Cut(string(out), "Usage:")
	name := strings.Join(append([]string{"command nave"}, command...), " ")
	names := []string{name}
	for _, flag := range flagLine.FindAllString(help, -1) {
		for _, form := range strings.Split(strings.TrimSpace(flag), ", ") {
			names = append(names, name+" "+form)
		}
	}
	for _, match := range commandLine.FindAllStringSubmatch(help, -1) {
		if sub := match[1]; sub != "help" && sub != "nave" {
			names = append(names, commandNames(t, binary, append(slices.Clone(command), sub)...)...)
		}
	}
	return names
}

// goNames lists the Go API that is promised.
func goNames(t *testing.T) (names []string) {
	repository := os.DirFS("../..")
	rig.Must(t, fs.WalkDir(repository, "api", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(entry.Name(), "zz_"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../..", name), nil, parser.SkipObjectResolution)
		if err == nil && file.Name.Name != "main" && ast.FileExports(file) {
			for _, declared := range declarations(file) {
				names = append(names, "go "+path.Dir(name)+" "+declared)
			}
		}
		return err
	}))
	return names
}

func declarations(file *ast.File) (names []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if receiver := strings.TrimPrefix(typesOf(node.Recv), "*"); receiver == "" || ast.IsExported(receiver) {
				names = append(names, strings.TrimSpace(fmt.Sprintf("%s %s(%s) %s", receiver, node.Name, typesOf(node.Type.Params), typesOf(node.Type.Results))))
			}
			return false
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
			if fields, is := node.Type.(*ast.StructType); is {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						names = append(names, node.Name.Name+"."+name.Name+" "+types.ExprString(field.Type))
					}
				}
			}
		}
		return true
	})
	return names
}

// typesOf leaves out the parameters' names, which are free to change.
func typesOf(list *ast.FieldList) string {
	var each []string
	for i := 0; list != nil && i < len(list.List); i++ {
		each = append(each, slices.Repeat([]string{types.ExprString(list.List[i].Type)}, max(len(list.List[i].Names), 1))...)
	}
	return strings.Join(each, ", ")
}
