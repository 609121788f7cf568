package cli

import (
	"context"
	"errors"
	"strings"

	"nave.dev/nave/cli/internal/dashboard"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/pkg/decide/kinds"
)

// rolloutCalls lets the dashboard run `nave explain` and `nave rollout`.
type rolloutCalls struct {
	env    *environment
	server *dashboard.Server
}

type resourceCall struct {
	Kind string `json:"kind"`
	dashboard.Key
}

// steeringCall names the newest revision as the page showed it, so that it counts for no other.
type steeringCall struct {
	resourceCall
	Revision string `json:"revision"`
}

type approveCall struct {
	steeringCall
	Stage string `json:"stage"`
}

type undoCall struct {
	steeringCall
	To string `json:"to"`
}

type historyAnswer struct {
	Revisions []historyEntry `json:"revisions"`
	// UndoTo is the revision that `nave rollout undo` would choose.
	UndoTo string `json:"undoTo,omitempty"`
}

func (c rolloutCalls) register() {
	dashboard.Handle(c.server, "explain", c.explain)
	dashboard.Handle(c.server, "history", c.history)
	dashboard.Handle(c.server, "approve", func(ctx context.Context, call approveCall) (string, error) {
		return c.steer(ctx, call.steeringCall, (&approveOptions{stage: call.Stage, revision: call.Revision}).run)
	})
	dashboard.Handle(c.server, "undo", func(ctx context.Context, call undoCall) (string, error) {
		return c.steer(ctx, call.steeringCall, (&undoOptions{from: call.Revision, to: call.To}).run)
	})
}

func (c rolloutCalls) subject(call resourceCall) (s subject, err error) {
	s.env, s.hub = c.env, c.server.Hub
	if s.kind, err = kinds.Named(call.Kind); err == nil {
		s.key, err = c.server.Admit(call.Key, s.kind.Namespaced)
	}
	return s, err
}

func (c rolloutCalls) explain(ctx context.Context, call resourceCall) (preview.Explanation, error) {
	s, err := c.subject(call)
	if err != nil {
		return preview.Explanation{}, err
	}
	return explanationOf(ctx, s)
}

func (c rolloutCalls) history(ctx context.Context, call resourceCall) (historyAnswer, error) {
	s, err := c.subject(call)
	if err != nil {
		return historyAnswer{}, err
	}
	history, err := readHistory(ctx, s)
	return historyAnswer{Revisions: history.Revisions, UndoTo: history.undoTo}, err
}

// steer runs a command, and returns what that would have printed.
func (c rolloutCalls) steer(ctx context.Context, call steeringCall, command func(context.Context, subject) error) (string, error) {
	s, err := c.subject(call.resourceCall)
	if err != nil {
		return "", err
	}
	if call.Revision == "" {
		return "", errors.New("revision: name the one that you have seen")
	}
	var said strings.Builder
	s.env = &environment{flags: c.env.flags}
	s.env.Out, s.env.ErrOut = &said, &said
	err = command(ctx, s)
	return strings.TrimSpace(said.String()), err
}
