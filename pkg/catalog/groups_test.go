package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/healthrule"
)

// example is one case of a file in testdata.
type example struct {
	Group       string            `json:"group"`
	Kind        string            `json:"kind"`
	Case        string            `json:"case"`
	Want        v1alpha1.Health   `json:"want"`
	Message     string            `json:"message"`
	Note        string            `json:"note"`
	Generation  int64             `json:"generation"`
	Annotations map[string]string `json:"annotations"`
	Labels      map[string]string `json:"labels"`
	Spec        json.RawMessage   `json:"spec"`
	Status      json.RawMessage   `json:"status"`
}

func readExamples(t *testing.T, name string) []example {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	if os.IsNotExist(err) {
		return nil
	}
	var examples []example
	if err == nil {
		err = yaml.UnmarshalStrict(data, &examples)
	}
	if err != nil {
		t.Fatal(err)
	}
	return examples
}

// check judges the example as an object of a group, and returns that object.
func (e example) check(t *testing.T, group string) *unstructured.Unstructured {
	t.Helper()
	null := func(raw json.RawMessage) string { return cmp.Or(string(raw), "null") }
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":"%s/v1","kind":%q,"spec":%s,"status":%s}`,
		cmp.Or(e.Group, group), e.Kind, null(e.Spec), null(e.Status))); err != nil {
		t.Fatal(err)
	}
	object.SetName("example")
	object.SetGeneration(cmp.Or(e.Generation, 1))
	object.SetAnnotations(e.Annotations)
	object.SetLabels(e.Labels)
	got := Judge(object, func() bool { return true })
	if got.Health != e.Want || !strings.Contains(got.Message, e.Message) {
		t.Errorf("%s, %s: got %s %q, want %s with %q", e.Kind, e.Case, got.Health, got.Message, e.Want, e.Message)
	}
	if got.Health == v1alpha1.HealthHealthy && (!strings.Contains(got.Note, e.Note) || (e.Note == "" && got.Note != "")) {
		t.Errorf("%s, %s: got the note %q, want %q", e.Kind, e.Case, got.Note, e.Note)
	}
	return object
}

func (r rule) validate() error {
	if len(r.Conditions) > 0 {
		if r.When+string(r.Is)+r.Says+r.Detail != "" {
			return fmt.Errorf("conditions %v goes with no other field", r.Conditions)
		}
		return nil
	}
	if _, err := healthrule.Compile(r.When); err != nil {
		return fmt.Errorf("when: %w", err)
	}
	if _, err := healthrule.CompileText(cmp.Or(r.Detail, "''")); err != nil {
		return fmt.Errorf("detail: %w", err)
	}
	fault := r.Is == v1alpha1.HealthProgressing || r.Is == v1alpha1.HealthPaused || r.Is == v1alpha1.HealthDegraded || r.Is == v1alpha1.HealthFailed
	if fault != (r.Says != "") || (!fault && r.Is != v1alpha1.HealthHealthy) {
		return fmt.Errorf("is %q with says %q: each verdict but Healthy needs a message", r.Is, r.Says)
	}
	return nil
}

func TestEachKindHasAHealthyAndAnUnhealthyCaseAndEachRuleDecidesOne(t *testing.T) {
	for name, file := range groups() {
		t.Run(name, func(t *testing.T) {
			for kind, known := range file.Kinds {
				for i, r := range known.Health {
					if err := r.validate(); err != nil {
						t.Fatalf("%s, rule %d: %v", kind, i, err)
					}
				}
			}
			healthy, unhealthy, decided := map[string]bool{}, map[string]bool{}, map[string]bool{}
			for _, e := range readExamples(t, name) {
				object := e.check(t, name)
				_, kind, found := locate(object.GroupVersionKind().GroupKind())
				if !found {
					t.Fatalf("%s, %s: the catalog has no such kind", e.Kind, e.Case)
				}
				healthy[kind] = healthy[kind] || e.Want == v1alpha1.HealthHealthy
				unhealthy[kind] = unhealthy[kind] || e.Want != v1alpha1.HealthHealthy
				if _, i := firstVerdict(file.Kinds[kind].Health, object); i >= 0 {
					decided[fmt.Sprint(file.Kinds[kind].Health[i])] = true
				}
				if _, i := firstVerdict(file.Kinds[kind].Notes, object); i >= 0 {
					decided[fmt.Sprint(file.Kinds[kind].Notes[i])] = true
				}
			}
			for kind, known := range file.Kinds {
				if len(known.Health) > 0 && (!healthy[kind] || !unhealthy[kind]) {
					t.Errorf("%s needs a healthy and an unhealthy case", kind)
				}
				for i, r := range known.Health {
					if !decided[fmt.Sprint(r)] {
						t.Errorf("%s, rule %d decides no case", kind, i)
					}
				}
				for i, n := range known.Notes {
					if len(n.Conditions) > 0 || string(n.Is)+n.Detail != "" {
						t.Errorf("%s, note %d may have only when and says", kind, i)
					}
					if !decided[fmt.Sprint(n)] {
						t.Errorf("%s, note %d applies to no case", kind, i)
					}
				}
			}
		})
	}
}
