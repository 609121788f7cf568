package kube

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/hashicorp/go-multierror"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestOnlyALastingNoIsARefusalWhereverItIsAmongOtherErrors(t *testing.T) {
	answer := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: "no"}}
	}
	denial := fmt.Errorf("write: %w", answer(http.StatusUnprocessableEntity))
	for name, tc := range map[string]struct{ err, want error }{
		"a policy's denial": {denial, denial},
		"after a conflict":  {errors.Join(answer(http.StatusConflict), multierror.Append(answer(http.StatusBadGateway), denial)), denial},
		"too many requests": {err: answer(http.StatusTooManyRequests)},
		"no answer":         {err: errors.New("connection refused")},
		"a patch's failed test": {
			err: apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "testing value failed", 0, false),
		},
	} {
		if got := Refusal(tc.err); !errors.Is(got, tc.want) {
			t.Errorf("%s: want %v, got %v", name, tc.want, got)
		}
	}
}
