package healthrule

import (
	"cmp"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Condition is one entry of a status's conditions. Operators differ in which fields they fill in, so any may be empty.
type Condition struct {
	Type, Status, Reason, Message string
	// Generation is the condition's observedGeneration.
	Generation int64
}

// Why returns the condition's message, or its reason if it has no message.
func (c Condition) Why() string {
	return cmp.Or(c.Message, c.Reason)
}

// Outdated reports whether the condition says that it is about a generation before the given one.
func (c Condition) Outdated(generation int64) bool {
	return c.Generation != 0 && c.Generation < generation
}

// Conditions returns the conditions in an object's status.
func Conditions(object *unstructured.Unstructured) []Condition {
	return conditionsIn(object.Object["status"])
}

// ConditionOf returns the zero Condition if the object has none of that type.
func ConditionOf(object *unstructured.Unstructured, conditionType string) Condition {
	return lastOfType(Conditions(object), conditionType)
}

// lastOfType takes the last, because some operators append to their conditions and keep the earlier ones as a history.
func lastOfType(conditions []Condition, conditionType string) Condition {
	for _, condition := range slices.Backward(conditions) {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

func conditionsIn(parent any) []Condition {
	fields, _ := parent.(map[string]any)
	items, _ := fields["conditions"].([]any)
	conditions := make([]Condition, len(items))
	for i, item := range items {
		conditions[i] = readCondition(item)
	}
	return conditions
}

func readCondition(item any) (c Condition) {
	fields, _ := item.(map[string]any)
	c.Type, _ = fields["type"].(string)
	c.Status, _ = fields["status"].(string)
	c.Reason, _ = fields["reason"].(string)
	c.Message, _ = fields["message"].(string)
	c.Generation, _ = fields["observedGeneration"].(int64)
	return c
}

// conditionFunction declares parent.NAME(type), which reads one of parent.conditions, and gives "" if that is absent.
func conditionFunction(name string, read func(Condition) string) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload("parent_"+name, []*cel.Type{cel.DynType, cel.StringType}, cel.StringType,
		cel.BinaryBinding(func(parent, conditionType ref.Val) ref.Val {
			wanted, _ := conditionType.Value().(string)
			return types.String(read(lastOfType(conditionsIn(parent.Value()), wanted)))
		})))
}

// currentStatus returns a copy of an object's status, or an empty one, without outdated conditions at any depth.
func currentStatus(object *unstructured.Unstructured) any {
	status, _ := object.Object["status"].(map[string]any)
	return withoutOutdated(status, object.GetGeneration())
}

func withoutOutdated(value any, generation int64) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			if items, isList := field.([]any); isList && key == "conditions" {
				field = slices.DeleteFunc(slices.Clone(items), func(item any) bool { return readCondition(item).Outdated(generation) })
			}
			fields[key] = withoutOutdated(field, generation)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutOutdated(item, generation)
		}
		return items
	}
	return value
}
