package apply

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/health"
)

// warningCode is the code of the Warning headers that are meant for a user.
const warningCode = 299

// warnings holds the API server's warnings about one object's writes, each text once.
type warnings []string

// warningsKey marks the context of a write of new content, and holds its warnings.
type warningsKey struct{}

// WarningTransport passes the API server's warnings on to the Syncer that has caused them. client-go's own handler of
// warnings cannot tell a write from a read, a dry run or a refusal.
type WarningTransport struct {
	Next http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (t WarningTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Next.RoundTrip(request)
	if err != nil || request.Method == http.MethodGet || request.URL.Query().Has("dryRun") || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	heard, listening := request.Context().Value(warningsKey{}).(*warnings)
	// A header that does not parse is left out, as kubectl leaves it out.
	headers, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning"))
	for _, header := range headers {
		if listening && header.Code == warningCode && header.Text != "" && !slices.Contains(*heard, header.Text) {
			*heard = append(*heard, header.Text)
		}
	}
	return response, nil
}

// Ensure makes an admitted object exist as declared, and judges its health. An object that is not admitted is left alone, and gets
// the verdict in waiting. The API server's warnings go into the summary, but only for new content, since a repair of drift would
// repeat them.
func (s *Syncer) Ensure(ctx context.Context, object *Object, waiting health.Verdict) Outcome {
	var heard warnings
	if s.changes(ctx, object) {
		ctx = context.WithValue(ctx, warningsKey{}, &heard)
	}
	outcome := Outcome{Object: object, Result: s.ensureAny(ctx, object, waiting)}
	if len(heard) > 0 {
		s.summary.Warnings = append(s.summary.Warnings, heard.about(object))
	}
	s.summary.Objects = append(s.summary.Objects, Standing{
		Ref: object.Ref, Version: object.GroupVersionKind().Version, Missing: outcome.Live == nil, Health: outcome.Health, Message: outcome.Words(),
	})
	return outcome
}

// changes reports whether an object is about to get content that the cluster is not known to have.
func (s *Syncer) changes(ctx context.Context, object *Object) bool {
	if !s.admitted(object) {
		return false
	}
	current, _ := s.Live.Get(ctx, object.resource, object.Ref.Namespace, object.Ref.Name)
	return current == nil || current.Annotation(v1alpha1.AnnotationHash) != object.content
}

func (w warnings) about(object *Object) string {
	applied := fmt.Sprintf("%s was applied with %s", object.Ref, text.Count(len(w), "warning"))
	if assignment.Confidential(object.Unstructured) {
		return applied + "; the text is withheld, since it may quote a Secret"
	}
	return applied + ": " + strings.Join(w, "; ")
}
