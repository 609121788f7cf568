package kube

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// passing are the codes below 500 with which an API server says "not now", or that the request was overtaken.
var passing = []int32{
	http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusRequestTimeout, http.StatusConflict,
	http.StatusGone, http.StatusTooManyRequests,
}

// failedTest is all that an API server says of a JSON patch whose test has failed. The code is 422, as for a denial by a policy.
const failedTest = "the server rejected our request due to an error in our request"

// Refusal returns the first of the errors in err with which an API server said no, as for a lack of rights, a quota, or an
// admission policy or webhook. Such a request had no effect, and trying again helps only once somebody has changed something.
// It returns nil if there is none.
func Refusal(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		//nolint:errorlint // errors.As would stop at the first of several joined errors.
		switch found := inner.(type) {
		case *multierror.Error:
			return firstRefusal(found.Errors)
		case interface{ Unwrap() []error }:
			return firstRefusal(found.Unwrap())
		case apierrors.APIStatus:
			status := found.Status()
			if status.Code < 400 || status.Code >= 500 || slices.Contains(passing, status.Code) ||
				strings.HasPrefix(status.Message, failedTest) || apierrors.HasStatusCause(inner, corev1.NamespaceTerminatingCause) {
				return nil
			}
			return err
		}
	}
	return nil
}

func firstRefusal(failures []error) error {
	for _, failure := range failures {
		if refusal := Refusal(failure); refusal != nil {
			return refusal
		}
	}
	return nil
}
