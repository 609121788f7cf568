package apply

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/spoke/internal/live"
)

// strategyField names where a workload says how its pods are replaced.
func strategyField(object *Object) string {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps":
		return "strategy"
	case "StatefulSet.apps":
		return "updateStrategy"
	}
	return ""
}

// changesStrategy reports whether an update leaves rolling updates. An apply cannot do that: the API server has filled
// in rollingUpdate, which is not nave's to drop, and refuses it beside any other type.
func changesStrategy(object *Object, current *live.Object) bool {
	field := strategyField(object)
	wanted, _, _ := unstructured.NestedString(object.Object, "spec", field, "type")
	_, rolling, _ := unstructured.NestedFieldNoCopy(current.Object, "spec", field, "rollingUpdate")
	return field != "" && rolling && (wanted == "Recreate" || wanted == "OnDelete")
}

func (s *Session) clearStrategy(ctx context.Context, object *Object, current *live.Object) (*live.Object, error) {
	if !changesStrategy(object, current) {
		return current, nil
	}
	field := strategyField(object)
	wanted, _, _ := unstructured.NestedString(object.Object, "spec", field, "type")
	return s.merge(ctx, object, current, fmt.Sprintf(`"spec":{%q:{"type":%q,"rollingUpdate":null}}`, field, wanted))
}
