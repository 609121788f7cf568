package kinds

import (
	"errors"
	"fmt"
)

// Reasons of a Problem.
const (
	ReasonInvalidSpec     = "InvalidSpec"
	ReasonInvalidManifest = "InvalidManifest"
	ReasonInvalidOverride = "InvalidOverride"
	ReasonSourceMissing   = "SourceMissing"
	ReasonEmptyContent    = "EmptyContent"
	ReasonMissingVariable = "MissingVariable"
	ReasonInvalidVariable = "InvalidVariable"
)

// Problem is an error that trying again will not mend. It becomes the condition Stalled.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (p *Problem) Error() string {
	return p.Message
}

// AsProblem returns the Problem that err is or wraps, or nil.
func AsProblem(err error) *Problem {
	problem, _ := errors.AsType[*Problem](err)
	return problem
}

// IsProblem reports whether err is or wraps a Problem.
func IsProblem(err error) bool {
	return AsProblem(err) != nil
}

func problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
