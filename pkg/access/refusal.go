package access

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/text"
)

// maxPeek is far more than a refusal or a SelfSubjectAccessReview takes.
const maxPeek = 64 << 10

var reasons = map[int]metav1.StatusReason{
	http.StatusUnauthorized: metav1.StatusReasonUnauthorized, http.StatusForbidden: metav1.StatusReasonForbidden,
	http.StatusNotFound: metav1.StatusReasonNotFound, http.StatusTooManyRequests: metav1.StatusReasonTooManyRequests,
	http.StatusServiceUnavailable: metav1.StatusReasonServiceUnavailable,
}

// refusalHeader tells nave's refusals from the API server's.
const refusalHeader = "X-Nave-Refusal"

// Refusal returns the error in an answer that Refuse has written, and nil for any other answer. The body can still be read.
func Refusal(answer *http.Response) *apierrors.StatusError {
	if answer.Header.Get(refusalHeader) == "" {
		return nil
	}
	refusal := &apierrors.StatusError{}
	if err := json.Unmarshal(peek(&answer.Body), &refusal.ErrStatus); err != nil {
		refusal = apierrors.NewInternalError(fmt.Errorf("read a refusal: %w", err))
	}
	return refusal
}

// peek returns the start of a body, and leaves all of it to be read.
func peek(body *io.ReadCloser) []byte {
	// The next reader meets any error again.
	start, _ := io.ReadAll(io.LimitReader(*body, maxPeek))
	*body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), *body), *body}
	return start
}

// Refuse answers as an API server would, so that kubectl prints the message.
func Refuse(w http.ResponseWriter, code int, format string, args ...any) {
	w.Header().Set(refusalHeader, "1")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(text.JSON(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reasons[code], Message: fmt.Sprintf(format, args...),
	}))
}
