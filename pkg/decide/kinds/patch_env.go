package kinds

import (
	"slices"
	"strconv"
	"strings"
)

// shadowed is in the name of an environment variable during a merge, if a later variable has the same name. A strategic merge
// would patch the first of the two, which has no effect, and would move the second past variables that refer to the first.
const shadowed = "\x00shadowed-"

// markShadowed gives each variable a name of its own, and leaves the real name to the one that takes effect.
func markShadowed(env []any) []any {
	seen := map[string]bool{}
	for i, element := range slices.Backward(env) {
		variable, name := variableOf(element)
		if name != "" && seen[name] {
			variable["name"] = name + shadowed + strconv.Itoa(i)
		}
		seen[name] = true
	}
	return env
}

// unmarkShadowed undoes markShadowed. If the merge has deleted a variable, those that it shadowed go too.
func unmarkShadowed(env []any) []any {
	present := map[string]bool{}
	for _, element := range env {
		_, name := variableOf(element)
		present[name] = true
	}
	kept := env[:0]
	for _, element := range env {
		variable, name := variableOf(element)
		name, marked := strings.CutSuffix(strings.TrimRight(name, "0123456789"), shadowed)
		if marked {
			variable["name"] = name
		}
		if !marked || present[name] {
			kept = append(kept, element)
		}
	}
	return kept
}

func variableOf(element any) (variable map[string]any, name string) {
	variable, _ = element.(map[string]any)
	name, _ = variable["name"].(string)
	return variable, name
}

// editEnv replaces each list named env in a decoded document.
func editEnv(value any, edit func(env []any) []any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			editEnv(element, edit)
		}
	case map[string]any:
		for key, field := range value {
			if env, isList := field.([]any); isList && key == "env" {
				value[key] = edit(env)
			} else {
				editEnv(field, edit)
			}
		}
	}
}
