package dashboard

import (
	"context"
	"errors"
	"strings"

	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/cli/internal/usagereport"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/usage"
)

type resourceCall struct {
	Kind string `json:"kind"`
	objectKey
}

// revisionCall names the revision that the page showed as the newest. The call fails if there is a newer revision.
type revisionCall struct {
	resourceCall
	Revision string `json:"revision"`
}

type approveCall struct {
	revisionCall
	Stage string `json:"stage"`
}

type undoCall struct {
	revisionCall
	To string `json:"to"`
}

type historyAnswer struct {
	Revisions []resource.HistoryEntry `json:"revisions"`
	UndoTo    string                  `json:"undoTo,omitempty"`
}

type usageCall struct {
	By string `json:"by"`
}

type usageAnswer struct {
	usage.Table
	Note string `json:"note,omitempty"`
}

func (s *server) resourceOf(call resourceCall) (resource.Handle, error) {
	kind, err := kinds.Named(call.Kind)
	if err != nil {
		return resource.Handle{}, err
	}
	return resource.Handle{Hub: s.hub, ID: hubclient.ID(kind.Name, call.Namespace, call.Name)}, s.checkKey(call.objectKey, kind.Namespaced)
}

func (s *server) resourceAt(call revisionCall) (resource.Handle, error) {
	r, err := s.resourceOf(call.resourceCall)
	if err == nil && call.Revision == "" {
		err = errors.New("revision: name the revision that the page shows")
	}
	return r, err
}

func (s *server) explain(ctx context.Context, call resourceCall) (preview.Explanation, error) {
	r, err := s.resourceOf(call)
	if err != nil {
		return preview.Explanation{}, err
	}
	return r.Explain(ctx)
}

func (s *server) history(ctx context.Context, call resourceCall) (historyAnswer, error) {
	r, err := s.resourceOf(call)
	if err != nil {
		return historyAnswer{}, err
	}
	history, err := r.History(ctx)
	return historyAnswer{Revisions: history.Revisions, UndoTo: history.UndoTo}, err
}

func (s *server) approve(ctx context.Context, call approveCall) (string, error) {
	r, err := s.resourceAt(call.revisionCall)
	if err != nil {
		return "", err
	}
	outcome, err := r.Approve(ctx, call.Stage, call.Revision)
	return strings.Join(append(outcome.Lines, outcome.Advice...), "\n"), err
}

func (s *server) undo(ctx context.Context, call undoCall) (string, error) {
	r, err := s.resourceAt(call.revisionCall)
	if err != nil {
		return "", err
	}
	outcome, err := r.Undo(ctx, call.To, call.Revision)
	return strings.Join(append(outcome.Lines, outcome.Notes...), "\n"), err
}

func (s *server) usage(ctx context.Context, call usageCall) (usageAnswer, error) {
	by, err := usage.ParseGrouping(call.By)
	if err != nil {
		return usageAnswer{}, err
	}
	report, err := usagereport.Read(ctx, s.hub, s.namespace, by)
	return usageAnswer{Table: report.Table, Note: report.Warning}, err
}
