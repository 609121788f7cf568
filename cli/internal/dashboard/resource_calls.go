package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/preview"
	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/cli/internal/usagereport"
	"nave.dev/nave/pkg/assignment"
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
	Stage    string   `json:"stage"`
	Clusters []string `json:"clusters"`
}

type undoCall struct {
	revisionCall
	To string `json:"to"`
}

type restartCall struct {
	resourceCall
	Component string `json:"component"`
}

type diffCall struct {
	resourceCall
	preview.Comparison
}

type historyAnswer struct {
	Revisions []resource.HistoryEntry `json:"revisions"`
	UndoTo    string                  `json:"undoTo,omitempty"`
}

type usageCall struct {
	scopeCall
	By string `json:"by"`
}

type usageAnswer struct {
	usage.Table
	Note string `json:"note,omitempty"`
	// CSV is the same table as `nave usage -o csv` prints it.
	CSV string `json:"csv"`
}

// idOf checks a call that names a resource of any kind.
func (s *server) idOf(call resourceCall) (v1alpha1.ResourceID, error) {
	if !slices.Contains(kinds.OfResources, call.Kind) {
		return v1alpha1.ResourceID{}, fmt.Errorf("unknown kind %q: use one of %s", call.Kind, strings.Join(kinds.OfResources, ", "))
	}
	return hubclient.ID(call.Kind, call.Namespace, call.Name), s.checkKey(call.objectKey, call.Kind != assignment.KindClusterBundle)
}

// resourceOf checks a call that names a resource with revisions.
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

func (s *server) diff(ctx context.Context, call diffCall) (preview.Difference, error) {
	r, err := s.resourceOf(call.resourceCall)
	if err != nil {
		return preview.Difference{}, err
	}
	return r.Diff(ctx, call.Comparison)
}

// worded returns an outcome as the text of a dialog.
func worded(outcome resource.Outcome, err error) (string, error) {
	return strings.Join(slices.Concat(outcome.Lines, outcome.Notes, outcome.Advice), "\n"), err
}

func (s *server) approve(ctx context.Context, call approveCall) (string, error) {
	r, err := s.resourceAt(call.revisionCall)
	if err != nil {
		return "", err
	}
	return worded(r.Approve(ctx, resource.Approval{Stage: call.Stage, Clusters: call.Clusters, Revision: call.Revision}))
}

func (s *server) undo(ctx context.Context, call undoCall) (string, error) {
	r, err := s.resourceAt(call.revisionCall)
	if err != nil {
		return "", err
	}
	return worded(r.Undo(ctx, call.To, call.Revision))
}

func (s *server) pause(ctx context.Context, call resourceCall) (string, error) {
	r, err := s.resourceOf(call)
	if err != nil {
		return "", err
	}
	return worded(r.Pause(ctx))
}

// resume takes a call without a revision, since a resource that has no valid revision can be paused too.
func (s *server) resume(ctx context.Context, call revisionCall) (string, error) {
	r, err := s.resourceOf(call.resourceCall)
	if err != nil {
		return "", err
	}
	return worded(r.Resume(ctx, call.Revision))
}

func (s *server) restart(ctx context.Context, call restartCall) (string, error) {
	r, err := s.resourceOf(call.resourceCall)
	if err != nil {
		return "", err
	}
	return worded(r.Restart(ctx, call.Component))
}

func (s *server) usage(ctx context.Context, call usageCall) (usageAnswer, error) {
	namespace, scopeErr := s.scope.choose(call.Namespace)
	by, err := usage.ParseGrouping(call.By)
	if err := cmp.Or(scopeErr, err); err != nil {
		return usageAnswer{}, err
	}
	report, err := usagereport.Read(ctx, s.hub, namespace, by)
	if err != nil {
		return usageAnswer{}, err
	}
	var csv strings.Builder
	err = report.WriteCSV(&csv)
	return usageAnswer{Table: report.Table, Note: report.Warning, CSV: csv.String()}, err
}
