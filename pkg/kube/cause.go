package kube

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/text"
)

// longestValue is the most bytes of a refused value that a message quotes.
const longestValue = 80

// standIns are what an API server prints where it has no value to show. For a CEL rule, that is the name of the type.
var standIns = []string{`""`, "null", `"null"`, `"object"`, `"array"`, `"string"`, `"integer"`, `"number"`, `"boolean"`}

// FieldOf returns the field that a cause blames, or "" if it blames the whole object or request.
func FieldOf(cause metav1.StatusCause) string {
	if cause.Field == "<nil>" || cause.Field == "patch" || cause.Field == "[]" {
		return ""
	}
	return cause.Field
}

// Complaint returns what a cause says is wrong, without the value that it quotes.
func Complaint(cause metav1.StatusCause) string {
	_, _, complaint := splitCause(cause.Message)
	return complaint
}

func wordCause(cause metav1.StatusCause) string {
	label, value, complaint := splitCause(cause.Message)
	complaint = tidy(strings.TrimPrefix(complaint, cause.Field+" in body "))
	switch {
	case complaint == "" && len(value) > longestValue && !strings.HasPrefix(value, `"`):
		// The beginning of a dump says nothing.
		value = ""
	case complaint == "":
		value = text.Clip(value, longestValue)
	case cause.Field == "patch" || !worthQuoting(value):
		label, value = "", ""
	}
	parts := []string{FieldOf(cause), label, value, complaint}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// worthQuoting is true of a short scalar, and false of a dump in JSON or in Go's syntax.
func worthQuoting(value string) bool {
	isScalar := strings.HasPrefix(value, `"`) || !strings.ContainsAny(value, "{[(")
	return isScalar && len(value) <= longestValue && !strings.Contains(value, `\n`) && !slices.Contains(standIns, value)
}

// splitCause cuts a message such as `Invalid value: -1: must be positive` in three. Any other message is all complaint.
func splitCause(message string) (label, value, complaint string) {
	label, rest, _ := strings.Cut(message, ": ")
	if !slices.Contains([]string{"Invalid value", "Unsupported value", "Duplicate value", "Not found"}, label) {
		return "", "", message
	}
	depth := 0
	for i := 0; i < len(rest); i++ {
		switch rest[i] {
		case '"':
			if quoted, err := strconv.QuotedPrefix(rest[i:]); err == nil {
				i += len(quoted) - 1
			}
		case '{', '[', '(':
			depth++
		case '}', ']', ')':
			depth--
		case ':':
			if depth == 0 && isValue(rest[:i]) {
				return label, rest[:i], strings.TrimSpace(rest[i+1:])
			}
		}
	}
	if isValue(rest) {
		return label, rest, ""
	}
	return "", "", rest
}

// isValue tells a value from prose, since newer API servers leave the value out for some CEL rules.
func isValue(start string) bool {
	return !strings.Contains(start, " ") || strings.HasPrefix(start, `"`) || strings.HasPrefix(start, "[") || strings.HasSuffix(start, "}") ||
		strings.HasSuffix(start, "(nil)")
}
