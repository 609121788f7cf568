// Package healthrule compiles and runs the expressions that a bundle or the catalog brings: CEL health rules and JSON
// paths. The hub compiles a bundle's to refuse bad ones, and spokes run them.
package healthrule

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/lru"
)

// costLimit bounds one evaluation to some milliseconds, so that no tenant's rule can hold up an agent.
const costLimit = 100_000

var (
	environment = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(cel.Variable("self", cel.DynType), cel.Variable("status", cel.DynType),
			cel.OptionalTypes(), ext.Strings(), cel.CrossTypeNumericComparisons(true),
			conditionFunction("condition", func(c Condition) string { return c.Status }),
			conditionFunction("reason", func(c Condition) string { return c.Reason }),
			conditionFunction("why", Condition.Why))
	})
	compiled = lru.New(512)
)

// Expression is a CEL expression about an object. It reads the object as `self`, and as `status` the object's status
// without the conditions that are about an earlier generation.
type Expression struct {
	program cel.Program
	result  *cel.Type
}

// Compile checks an expression that is true or false.
func Compile(source string) (Expression, error) {
	return compile(source, cel.BoolType)
}

// CompileText checks an expression that gives a string.
func CompileText(source string) (Expression, error) {
	return compile(source, cel.StringType)
}

func compile(source string, result *cel.Type) (Expression, error) {
	if cached, found := compiled.Get(source); found {
		if expression, ok := cached.(Expression); ok && expression.result == result {
			return expression, nil
		}
	}
	env, err := environment()
	if err != nil {
		return Expression{}, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return Expression{}, errors.New(issues.Errors()[0].Message)
	}
	if output := ast.OutputType(); !output.IsExactType(result) && !output.IsExactType(cel.DynType) {
		return Expression{}, fmt.Errorf("gives %s, not %s", output, result)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit))
	if err != nil {
		return Expression{}, err
	}
	expression := Expression{program: program, result: result}
	compiled.Add(source, expression)
	return expression, nil
}

// Holds runs an expression from Compile. A field that the object lacks is an error.
func (e Expression) Holds(object *unstructured.Unstructured) (bool, error) {
	return evaluate[bool](e, object)
}

// Text runs an expression from CompileText. A field that the object lacks is an error.
func (e Expression) Text(object *unstructured.Unstructured) (string, error) {
	return evaluate[string](e, object)
}

func evaluate[T bool | string](e Expression, object *unstructured.Unstructured) (result T, err error) {
	// CEL calls the function only if the expression reads the variable.
	value, _, err := e.program.Eval(map[string]any{"self": object.Object, "status": func() any { return currentStatus(object) }})
	if err != nil {
		return result, err
	}
	result, ok := value.Value().(T)
	if !ok {
		return result, fmt.Errorf("gives %s, not %s", value.Type().TypeName(), e.result)
	}
	return result, nil
}
