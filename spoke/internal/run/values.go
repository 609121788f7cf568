package run

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

// outputLine is NAME=VALUE, or NAME<<MARK for a value that runs until a line of MARK.
var outputLine = regexp.MustCompile(`^([A-Za-z_][-.A-Za-z0-9_]{0,62})(=|<<)(.*)$`)

// exited is the outcome of a command that has ended by itself. content is its outputs file, which may have been cut if it has
// limit bytes. No failure message quotes the content.
func exited(code int32, content string, limit int) *assignment.StepOutcome {
	switch {
	case code != 0:
		return failure("exited with code %d", code)
	case len(content) >= limit:
		return finalFailure("its outputs must be under %d bytes; pass more through the workspace", limit)
	case !utf8.ValidString(content) || strings.ContainsRune(content, 0):
		return finalFailure("its outputs are not text")
	}
	o := &assignment.StepOutcome{Phase: v1alpha1.StepSucceeded, Outputs: map[string]string{}}
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(content, "\ufeff"), "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		switch match := outputLine.FindStringSubmatch(lines[i]); {
		case strings.TrimSpace(lines[i]) == "":
		case match == nil:
			return finalFailure("line %d of its outputs is neither NAME=VALUE nor NAME<<MARK", i+1)
		case match[2] == "=":
			o.Outputs[match[1]] = match[3]
		default:
			length := slices.Index(lines[i+1:], match[3])
			if length < 0 || match[3] == "" {
				return finalFailure("the value that starts at line %d of its outputs has no closing mark", i+1)
			}
			o.Outputs[match[1]], i = strings.Join(lines[i+1:i+1+length], "\n"), i+1+length
		}
	}
	return o
}

// checkOutputs returns the failure that a step's outputs amount to, or nil.
func (g *graph) checkOutputs(s *step, outputs map[string]string) *assignment.StepOutcome {
	for _, name := range s.spec.Outputs {
		if _, written := outputs[name]; !written {
			return finalFailure("it did not write the output %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if s.spec.Outputs != nil && !slices.Contains(s.spec.Outputs, name) {
			return finalFailure("it wrote the output %s, which is not declared in its outputs", name)
		}
	}
	if len(outputs) == 0 {
		return nil
	}
	all := []map[string]string{outputs}
	for _, other := range g.steps {
		if len(other.Outputs) > 0 {
			all = append(all, other.Outputs)
		}
	}
	if len(text.JSON(all)) > assignment.MaxRunOutputs {
		return finalFailure("its outputs bring the total of the run's outputs over %d KiB", assignment.MaxRunOutputs>>10)
	}
	return nil
}

// environment returns a step's variables, or the failure of one that lacks an input.
func (g *graph) environment(s *step) ([]v1alpha1.Variable, *assignment.StepOutcome) {
	var variables []v1alpha1.Variable
	for _, input := range s.spec.Inputs {
		value := g.spec.Parameters[input.Parameter]
		if source := g.byName[input.Step]; source != nil && source.Phase == v1alpha1.StepSucceeded {
			var written bool
			value, written = source.Outputs[input.Output]
			if !written {
				return nil, finalFailure("input %s: step %s wrote no output %s", input.Env, input.Step, input.Output)
			}
		}
		variables = append(variables, v1alpha1.Variable{Name: input.Env, Value: value})
	}
	if s.spec.Finally {
		variables = append(variables, v1alpha1.Variable{Name: assignment.EnvResult, Value: string(g.result())})
	}
	return variables, nil
}
