package kube

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/text"
)

const fewCauses = 5

var (
	// subject is how an API server names the object that it refuses.
	subject = regexp.MustCompile(`^\S* (?:"[^"]*" )?is (?:invalid|forbidden): `)

	// misfit starts the refusal of an apply that does not fit its kind's types. Its code is that of an internal error.
	misfit = regexp.MustCompile(`^failed to (?:create typed patch object \([^)]*\)|convert new object \([^)]*\) to proper version): (?:errors:\n)?`)

	// rewrites take out what only the API server's source code explains.
	rewrites = []struct {
		from *regexp.Regexp
		to   string
	}{
		{regexp.MustCompile(`^\w+ in version "\w+" cannot be handled as a \w+: `), ""},
		{regexp.MustCompile(`^unable to convert unstructured object to \S+ Kind=\w+: `), ""},
		{regexp.MustCompile(`^strict decoding error: `), ""},
		{regexp.MustCompile(`(?:json: )?cannot unmarshal (\w+)(?: \S+)? into Go struct field \w*\.(\S+) of type (\S+)`), "$2: expected $3, got $1"},
		{regexp.MustCompile(`quantities must match the regular expression '[^']*'`), "a quantity has to be a number with an optional unit, such as 500m or 2Gi"},
		{regexp.MustCompile(`expected string, got &value\.\w+\{Value:[-+.\w]+\}`), "expected string, so put the value in quotes"},
		{regexp.MustCompile(`, got &.*`), ""},
		{regexp.MustCompile(`,? ?regex used for validation is '.*?'\)`), ")"},
		{regexp.MustCompile(` \(\)`), ""},
		// The refusal of a change to a pod or a PersistentVolumeClaim ends in a diff of Go structs.
		{regexp.MustCompile(`(?s)\n(?:@@ |[\s\x{a0}]*&?core\.\w+\{).*`), ""},
	}
)

// Misfit reports whether an API server has refused an apply because the object does not fit its kind's types.
func Misfit(status metav1.Status) bool {
	return misfit.MatchString(status.Message)
}

// Words returns why an API server refused an object, as one line that does not name the object. It may quote the object's values.
func Words(status metav1.Status) string {
	if status.Reason != metav1.StatusReasonInvalid || status.Details == nil || len(status.Details.Causes) == 0 {
		return Reword(status.Message)
	}
	var causes []string
	for _, cause := range status.Details.Causes {
		// The API server adds this cause to others, and it names no fault.
		if words := wordCause(cause); !strings.HasPrefix(words, "some validation rules were not checked") {
			causes = append(causes, words)
		}
	}
	return joinCauses(causes)
}

// DiscreetWords is Words for an object with secret content. It names fields, and quotes no value.
func DiscreetWords(status metav1.Status) string {
	if violation := podSecurityViolation(Reword(status.Message)); violation != "" {
		return "it " + violation
	}
	var fields []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if field := FieldOf(cause); field != "" && !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	if len(fields) > 0 {
		return "the API server refused " + text.List(fields, fewCauses)
	}
	return fmt.Sprintf("the API server refused it with code %d; its words are left out, since they may quote secret content", status.Code)
}

// Reword is Words for a refusal of which only the message is left, as in an event.
func Reword(message string) string {
	message = subject.ReplaceAllString(message, "")
	start := misfit.FindString(message)
	if start == "" {
		return tidy(message)
	}
	var causes []string
	for line := range strings.Lines(strings.ReplaceAll(message[len(start):], "\n  .", "\n.")) {
		// Any other line is the rest of a value that the line above it quotes.
		if len(causes) == 0 || strings.HasPrefix(line, ".") {
			causes = append(causes, tidy(strings.TrimLeft(line, " .")))
		}
	}
	// The API server shuffles the causes, and a status must not change because of that.
	slices.Sort(causes)
	return joinCauses(causes)
}

func joinCauses(causes []string) string {
	causes = slices.Compact(causes)
	if more := len(causes) - fewCauses; more > 0 {
		causes = append(causes[:fewCauses], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(causes, "; ")
}

func tidy(message string) string {
	for _, rewrite := range rewrites {
		message = rewrite.from.ReplaceAllString(message, rewrite.to)
	}
	return strings.TrimSuffix(text.OneLine(strings.ReplaceAll(message, `\n`, "\n")), ".")
}
