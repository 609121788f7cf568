package link

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Problem logs a lasting failure once, and not at every attempt. Its zero value is ready to use.
type Problem struct {
	logged string
}

// Log logs err unless it is the failure that was logged last.
func (p *Problem) Log(ctx context.Context, message string, err error) {
	if text := err.Error(); text != p.logged && ctx.Err() == nil {
		p.logged = text
		log.FromContext(ctx).Error(err, message)
	}
}

// Solved forgets the failure, and reports whether there was one.
func (p *Problem) Solved() bool {
	had := p.logged != ""
	p.logged = ""
	return had
}
