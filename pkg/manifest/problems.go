package manifest

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/go-multierror"
)

const (
	maxListed = 10

	// maxProblems ends the reading of input that is plainly not manifests.
	maxProblems = 100
)

// Problems gathers errors into one of bounded size. The zero value is ready.
type Problems struct {
	listed []error
	count  int
}

// Add adds an error, unless it is nil. Of an error from another Problems, it adds each part.
func (p *Problems) Add(err error) {
	if err == nil {
		return
	}
	errs := []error{err}
	if group, ok := err.(*multierror.Error); ok { //nolint:errorlint // to unfold a wrapped group would lose its context
		errs = group.Errors
	}
	for _, err := range errs {
		if more, ok := err.(unlisted); ok { //nolint:errorlint // it is never wrapped
			p.count += int(more)
			continue
		}
		p.count++
		if len(p.listed) < maxListed {
			p.listed = append(p.listed, err)
		}
	}
}

// Err returns nil, or a *multierror.Error that reads well on one line.
func (p *Problems) Err() error {
	if p.count == 0 {
		return nil
	}
	group := multierror.Append(&multierror.Error{ErrorFormat: oneLine}, p.listed...)
	if more := p.count - len(p.listed); more > 0 {
		group = multierror.Append(group, unlisted(more))
	}
	return group
}

func (p *Problems) full() bool {
	return p.count >= maxProblems
}

// unlisted counts the problems beyond maxListed.
type unlisted int

func (u unlisted) Error() string {
	return fmt.Sprintf("and %d more", int(u))
}

func oneLine(errs []error) string {
	messages := make([]string, len(errs))
	for i, err := range errs {
		messages[i] = err.Error()
	}
	return strings.Join(messages, "; ")
}

// clip makes a name from the input fit for a message.
func clip(name string) string {
	const longest = 100
	if len(name) > longest {
		name = strings.ToValidUTF8(name[:longest], "") + "..."
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
