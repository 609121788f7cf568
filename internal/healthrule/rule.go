// Package healthrule compiles and runs the expressions that a bundle brings: CEL health rules and JSON paths. The hub
// compiles them to refuse bad ones, and spokes run them.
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
		return cel.NewEnv(cel.Variable("self", cel.DynType), cel.OptionalTypes(), ext.Strings(),
			cel.CrossTypeNumericComparisons(true))
	})
	compiled = lru.New(512)
)

// Expression is a CEL test of an object.
type Expression struct {
	program cel.Program
}

// Compile checks an expression over `self`.
func Compile(source string) (Expression, error) {
	if cached, found := compiled.Get(source); found {
		if expression, ok := cached.(Expression); ok {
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
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return Expression{}, fmt.Errorf("gives %s, not bool", result)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit))
	if err != nil {
		return Expression{}, err
	}
	expression := Expression{program: program}
	compiled.Add(source, expression)
	return expression, nil
}

// Holds runs the expression. A field that the object lacks is an error.
func (e Expression) Holds(object *unstructured.Unstructured) (bool, error) {
	value, _, err := e.program.Eval(map[string]any{"self": object.Object})
	if err != nil {
		return false, err
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, fmt.Errorf("gives %s, not bool", value.Type().TypeName())
	}
	return holds, nil
}
