package kube

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

func TestTheTryAfterAConflictHasTheLastWord(t *testing.T) {
	conflict := apierrors.NewConflict(schema.GroupResource{Resource: "apps"}, "shop", errors.New("modified"))
	for _, want := range []error{nil, conflict, context.Canceled, context.DeadlineExceeded} {
		answers := []error{conflict, want}
		got := RetryOnConflict(wait.Backoff{Steps: len(answers)}, func() (answer error) {
			answer, answers = answers[0], answers[1:]
			return answer
		})
		if !errors.Is(got, want) {
			t.Errorf("want %v, got %v", want, got)
		}
	}
}
