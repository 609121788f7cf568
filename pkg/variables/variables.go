// Package variables replaces ${nave.…} in parsed content with a cluster's name, labels and vars.
//
// Its errors name a field and a variable, and quote nothing else, since the content may be secret.
package variables

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// The names of variables, without their "nave.".
const (
	Cluster     = "cluster"
	LabelPrefix = "label."
	VarPrefix   = "var."
)

const (
	opening = "${nave."
	escape  = "$" + opening
)

var (
	// token is the escape, or else all up to the brace that should end a variable.
	token     = regexp.MustCompile(`\$\$\{nave\.|\$\{nave\.[^}]*\}?`)
	wellMade  = regexp.MustCompile(`^\$\{nave\.(cluster|(?:label|var)\.[-\w./]{1,317})(:-[^}]*)?\}$`)
	errSyntax = errors.New("what starts with \"${nave.\" here is no variable: a variable is written ${nave.cluster}, ${nave.label.KEY} or ${nave.var.KEY}, " +
		"with :-DEFAULT before the brace if it may be missing; if you mean plain text, double the $")
)

// Values holds a cluster's variables as JSON, by name.
type Values map[string]json.RawMessage

// reference is one use of a variable.
type reference struct {
	name, fallback string
	hasFallback    bool
}

func parse(text string) (_ reference, valid bool) {
	match := wellMade.FindStringSubmatch(text)
	if match == nil {
		return reference{}, false
	}
	fallback, hasFallback := strings.CutPrefix(match[2], ":-")
	return reference{name: match[1], fallback: fallback, hasFallback: hasFallback}, true
}

// In reports whether text has a variable, or the escape for one.
func In(text string) bool {
	return strings.Contains(text, opening)
}

// Names lists the variables that text uses, in any order and with repeats. The text may be whole documents.
func Names(text string) (names []string) {
	for _, found := range token.FindAllString(text, -1) {
		if used, valid := parse(found); valid {
			names = append(names, used.name)
		}
	}
	return names
}

// Mask puts one letter in the place of each variable, for a check that is to pass over variables.
func Mask(text string) string {
	return token.ReplaceAllLiteralString(text, "x")
}

// Escape changes decoded content, in place, into what an Expander turns back into that content.
func Escape(value any) any {
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, opening, escape)
	case []any:
		for i, item := range value {
			value[i] = Escape(item)
		}
	case map[string]any:
		for key, entry := range value {
			value[key] = Escape(entry)
		}
	}
	return value
}

// Scalar reads text as a JSON number, boolean, null or quoted string. Anything else is the text itself.
func Scalar(text string) any {
	var value any
	if strings.ContainsAny(text, "{[") || utiljson.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

// ClusterError is a fault of one cluster's variables, and not of the content.
type ClusterError struct {
	// Name is the variable's.
	Name string
	// Misfit says that the variable is set, but to something that its field does not take.
	Misfit bool
}

func (e *ClusterError) Error() string {
	variable := opening + e.Name + "}"
	key, isLabel := strings.CutPrefix(e.Name, LabelPrefix)
	switch {
	case e.Misfit && strings.HasPrefix(e.Name, VarPrefix):
		return variable + " has a value that the field does not take; correct it in the SpokeCluster's spec.vars"
	case e.Misfit:
		return variable + " is text that the field does not take; use ${nave.var.KEY}, which may be a number or a boolean"
	case isLabel:
		return variable + " is not set; give the SpokeCluster the label " + key + ", or write a default after :-"
	}
	return variable + " is not set; add " + strings.TrimPrefix(e.Name, VarPrefix) + " to the SpokeCluster's spec.vars, or write a default after :-"
}
