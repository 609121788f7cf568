package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/cli/internal/preview"
)

func explainCommand(env *environment) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "explain KIND/NAME",
		Short:   "Say why each cluster runs a resource, or does not",
		Example: "  nave explain app/shop",
	}
	output.add(cmd.Flags())
	return onSubject(env, cmd, func(ctx context.Context, s subject) error {
		explanation, err := explanationOf(ctx, s)
		if err != nil {
			return err
		}
		return output.print(env.Out, explanation)
	})
}

// explanationOf says as much as the user may read.
func explanationOf(ctx context.Context, s subject) (preview.Explanation, error) {
	object, err := s.fetch(ctx)
	if err != nil {
		return preview.Explanation{}, err
	}
	explanation, err := explain(ctx, s, object)
	if apierrors.IsForbidden(err) {
		return explainToTenant(s, object, err)
	}
	return explanation, err
}

func explain(ctx context.Context, s subject, object *unstructured.Unstructured) (preview.Explanation, error) {
	fleet, err := preview.Load(ctx, s.hub, time.Now())
	if err != nil {
		return preview.Explanation{}, err
	}
	return fleet.Explain(ctx, object)
}

func explainToTenant(s subject, object *unstructured.Unstructured, refusal error) (preview.Explanation, error) {
	resource, err := s.kind.Decode(object)
	if resource == nil {
		return preview.Explanation{}, err
	}
	what := "the fleet"
	if status, is := errors.AsType[*apierrors.StatusError](refusal); is && status.ErrStatus.Details != nil {
		what = status.ErrStatus.Details.Kind
	}
	return preview.FromStatus(resource, "a reason for each cluster takes reading the fleet, and you may not read "+what), nil
}
