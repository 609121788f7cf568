package query

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

func TestArgumentsAreReadAsKubectlDoes(t *testing.T) {
	for line, want := range map[string][]Wanted{
		"pods":          {{"pods", ""}},
		"po,svc":        {{"po", ""}, {"svc", ""}},
		"po,svc a b":    {{"po", "a"}, {"po", "b"}, {"svc", "a"}, {"svc", "b"}},
		"po/a deploy/b": {{"po", "a"}, {"deploy", "b"}},
		"":              nil,
		"po,":           nil,
		"po/":           nil,
		"pods deploy/b": nil,
		"pods/shop/web": nil,
	} {
		if got, err := ParseArguments(strings.Fields(line)); !cmp.Equal(want, got) || (err != nil) != (want == nil) {
			t.Errorf("%q: got %v and %v", line, got, err)
		}
	}
}

// failing fails each request once its channel is closed.
type failing chan struct{}

func (f failing) RoundTrip(*http.Request) (*http.Response, error) {
	<-f
	return nil, errors.New("no way")
}

func TestAClusterThatHangsHoldsBackNoOthersAnswer(t *testing.T) {
	gates := map[string]failing{"a-hung": make(failing), "b-quick": make(failing)}
	close(gates["b-quick"])
	var order []string
	err := Query{Wanted: []Wanted{{Kind: "pods"}}}.Run(context.WithoutCancel(t.Context()), []string{"a-hung", "b-quick"},
		func(cluster string) *rest.Config {
			return &rest.Config{Host: "http://127.0.0.1", Transport: gates[cluster]}
		},
		func(batch []Answer) error {
			for _, answer := range batch {
				if order = append(order, answer.Cluster); len(order) == 1 {
					close(gates["a-hung"])
				}
			}
			return nil
		})
	if err != nil || !cmp.Equal([]string{"b-quick", "a-hung"}, order) {
		t.Errorf("got %v and %v", order, err)
	}
}

var deployments = &meta.RESTMapping{GroupVersionKind: schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, Scope: meta.RESTScopeNamespace}

func objects(cluster string, names ...string) Answer {
	answer := Answer{Cluster: cluster, Kind: deployments}
	for _, name := range names {
		object := unstructured.Unstructured{}
		object.SetGroupVersionKind(deployments.GroupVersionKind)
		object.SetName(name)
		answer.Objects = append(answer.Objects, object)
	}
	return answer
}

func table(cluster, second string, cells ...any) Answer {
	row := metav1.TableRow{Cells: cells}
	row.Object.Raw = []byte(`{"metadata":{"namespace":"shop"}}`)
	return Answer{Cluster: cluster, Kind: deployments, Table: &metav1.Table{
		ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name"}, {Name: second}, {Name: "Images", Priority: 1}}, Rows: []metav1.TableRow{row},
	}}
}

func printed(t *testing.T, format string, layout Layout, batches ...[]Answer) string {
	t.Helper()
	var out strings.Builder
	printer, err := NewPrinter(&out, format, layout)
	for _, batch := range batches {
		err = errors.Join(err, printer.Print(batch))
	}
	if err := errors.Join(err, printer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestRowsLineUpAcrossBatchesAndStayText(t *testing.T) {
	early, late := []Answer{table("eu", "Ready", "storefront", "1/1", "web:1")}, []Answer{table("us-central", "Ready", "a\x1b[2J", int64(2)), table("v2", "Phase", "db", nil, "db:1")}
	for _, c := range []struct {
		format  string
		layout  Layout
		batches [][]Answer
		want    string
	}{
		{"", Layout{ClusterWidth: 10}, [][]Answer{early, late},
			"CLUSTER      NAME         READY\neu           storefront   1/1\nus-central   a\\x1b[2J     2\n\nCLUSTER      NAME   PHASE\nv2           db\n"},
		{"wide", Layout{Namespaces: true, NoHeaders: true}, [][]Answer{early}, "eu   shop   storefront   1/1   web:1\n"},
		{"custom-columns=N:metadata.name,R:{.spec.replicas}", Layout{}, [][]Answer{{objects("eu", "web"), objects("us")}}, "CLUSTER   N     R\neu        web   <none>\n"},
		{"name", Layout{}, [][]Answer{{objects("eu", "web")}}, "eu deployment.apps/web\n"},
	} {
		if got := printed(t, c.format, c.layout, c.batches...); got != c.want {
			t.Errorf("-o %s:\n%s", c.format, cmp.Diff(c.want, got))
		}
	}
}

func TestBatchesMakeOneListWhoseItemsNameTheirCluster(t *testing.T) {
	for _, format := range []string{"json", "yaml"} {
		for want, batches := range map[string][][]Answer{"": nil, "eu/a,eu/b,us/c,": {{objects("eu", "a", "b")}, {objects("none")}, {objects("us", "c")}}} {
			document := []byte(printed(t, format, Layout{}, batches...))
			var list metav1.PartialObjectMetadataList
			err, got := yaml.UnmarshalStrict(document, &list), ""
			for _, item := range list.Items {
				got += item.Annotations[AnnotationCluster] + "/" + item.Name + ","
			}
			if err != nil || got != want || list.Kind != "List" || json.Valid(document) != (format == "json") {
				t.Errorf("-o %s: got %v for\n%s", format, err, document)
			}
		}
	}
}
