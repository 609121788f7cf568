package variables_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/pkg/text"
	"nave.dev/nave/pkg/variables"
)

var values = variables.Values{
	"cluster": []byte(`"eu-1"`), "label.example.com/tier": []byte(`"3"`), "var.n": []byte(`3`), "var.on": []byte(`true`), "var.pool": []byte(`{"a":"b"}`),
	"var.yaml": []byte(`"a: [b\n"`), "var.again": []byte(`"${nave.cluster}"`),
}

func decode(t *testing.T, document string) (fields map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(document), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestAWholeVariableKeepsItsTypeInValuesAndAllElseIsText(t *testing.T) {
	for written, want := range map[string]string{
		"${nave.cluster}": `"eu-1"`, "${nave.var.n}": `3`, "${nave.label.example.com/tier}": `"3"`, "${nave.var.pool}": `{"a":"b"}`,
		"${nave.var.n}${nave.var.n}": `"33"`, "is ${nave.var.on}": `"is true"`, "${nave.var.yaml}": `"a: [b\n"`,
		"${nave.var.n:-9}": `3`, "${nave.var.x:-9}": `9`, "${nave.var.x:-false}": `false`, `${nave.var.x:-"9"}`: `"9"`, "${nave.var.x:-no}": `"no"`,
		"${nave.var.x:-}": `""`, "${nave.var.x:-[1]}": `"[1]"`, "v${nave.var.x:-1.10}": `"v1.10"`,
		"${nave.var.again}": `"${nave.cluster}"`, "-${nave.var.again}": `"-${nave.cluster}"`, "$${nave.cluster}": `"${nave.cluster}"`,
		"${HOME} $$ ${nave} {{ $labels.a }} $${x} ${NAVE.cluster}": `"${HOME} $$ ${nave} {{ $labels.a }} $${x} ${NAVE.cluster}"`,
	} {
		got, err := variables.Expander{Values: values}.Map(map[string]any{"${nave.cluster}": []any{written}}, nil)
		if want = `{"${nave.cluster}":[` + want + `]}`; err != nil || string(text.JSON(got)) != want {
			t.Errorf("%s: want %s, got %s, %v", written, want, text.JSON(got), err)
		}
	}
}

func TestAFieldOfAnObjectGetsTheTypeThatItTakes(t *testing.T) {
	const deployment, custom = "apiVersion: apps/v1, kind: Deployment, ", "apiVersion: example.com/v1, kind: A, "
	container := func(fields string) string { return "spec: {template: {spec: {containers: [{" + fields + "}]}}}" }
	for _, c := range []struct{ head, written, want, lenient string }{
		{deployment, "spec: {replicas: '${nave.var.n}'}", "spec: {replicas: 3}", "spec: {replicas: 1}"},
		{deployment, "spec: {replicas: '${nave.var.x:-2}', paused: '${nave.var.on}'}", "spec: {replicas: 2, paused: true}", "spec: {replicas: 2}"},
		{deployment, "metadata: {labels: {a: '${nave.var.n}', b: '${nave.var.x:-2}'}}", "metadata: {labels: {a: '3', b: '2'}}", ""},
		{deployment, container("resources: {limits: {cpu: '${nave.var.n}00m'}}"), container("resources: {limits: {cpu: 300m}}"), container("resources: {limits: {}}")},
		{deployment, "spec: {template: {spec: {nodeSelector: '${nave.var.pool}'}}}", "spec: {template: {spec: {nodeSelector: {a: b}}}}", "spec: {template: {spec: {}}}"},
		{custom, "spec: {size: '${nave.var.n}', env: [{value: '${nave.var.n}'}]}", "spec: {size: 3, env: [{value: '3'}]}", ""},
	} {
		for want, expander := range map[string]variables.Expander{c.want: {Values: values}, cmp.Or(c.lenient, c.written): {Lenient: true}} {
			written := &unstructured.Unstructured{Object: decode(t, "{"+c.head+c.written+"}")}
			before := string(text.JSON(written))
			got, err := expander.Object(written)
			if err != nil || string(text.JSON(got.Object)) != string(text.JSON(decode(t, "{"+c.head+want+"}"))) || string(text.JSON(written)) != before {
				t.Errorf("%s: want %s, got %v, %v, and the input is %v", c.written, want, got, err, written)
			}
		}
	}
}

func TestAnErrorNamesTheFieldAndTellsAClustersFaultFromTheContents(t *testing.T) {
	for _, c := range []struct {
		written, want string
		ofCluster     bool
	}{
		{"${nave.var.x}", "${nave.var.x} is not set; add x to the SpokeCluster's spec.vars", true},
		{"${nave.label.x}", "give the SpokeCluster the label x", true},
		{"${nave.var.on}", "has a value that the field does not take", true},
		{"${nave.label.example.com/tier}", "is text that the field does not take", true},
		{"${nave.var.x:-many}", "default is not a value", false},
		{"${nave.vars.n}", "a variable is written", false},
		{"hunter2 ${nave.cluster", "a variable is written", false},
	} {
		_, err := variables.Expander{Values: values}.Object(&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment", "spec": map[string]any{"replicas": c.written},
		}})
		_, ofCluster := errors.AsType[*variables.ClusterError](err)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "spec.replicas: ") || !strings.Contains(got, c.want) || ofCluster != c.ofCluster || strings.Contains(got, "hunter2") {
			t.Errorf("%s: want %q, got %v", c.written, c.want, err)
		}
	}
}

func TestAnyTextComesBackFromItsEscapeAndNoValueIsExpandedAgain(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"$", "{", "}", "nave.", "${nave.", "cluster", "var.n", ":-", "\n", "é", "${nave.cluster}"})
	rapid.Check(t, func(t *rapid.T) {
		written := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		expander := variables.Expander{Values: variables.Values{"cluster": []byte(`"eu"`), "var.text": text.JSON(written)}}
		got, err := expander.Map(map[string]any{"escaped": variables.Escape(written), "value": "<${nave.var.text}>"}, nil)
		if err != nil || got["escaped"] != written || got["value"] != "<"+written+">" {
			t.Fatalf("%q gave %q, %v", written, got, err)
		}
	})
}
