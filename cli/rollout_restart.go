package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
)

func rolloutRestartCommand(env *environment) *cobra.Command {
	var component string
	cmd := &cobra.Command{
		Use:     "restart KIND/NAME",
		Short:   "Replace an App's pods or a pool's idle workers, by way of its stages; Jobs are not run again",
		Example: "  nave rollout restart app/shop --component web",

		ValidArgsFunction: firstArgument(live(env, references(assignment.KindApp, assignment.KindWorkerPool))),
	}
	cmd.Flags().StringVar(&component, "component", "", "only this component of an App")
	return onSubject(env, cmd, func(ctx context.Context, s subject) error { return restartApp(ctx, s, component) })
}

func restartApp(ctx context.Context, s subject, component string) error {
	before, err := s.newestRevision(ctx)
	if err != nil {
		return err
	}
	var paused bool
	err = s.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		key, err := restartKey(r, component)
		if err != nil {
			return fmt.Errorf("cannot restart %s: %w", s, err)
		}
		annotations[key] = time.Now().UTC().Format(time.RFC3339Nano)
		paused = annotations[v1alpha1.AnnotationPaused] == "true"
		return s.stillAt(r, before)
	})
	if err != nil {
		return err
	}
	// The generation stays the same, so a `nave rollout status` that came sooner would report on the old revision.
	var after string
	seen, err := s.awaitHub(ctx, func(r kinds.Resource) (bool, error) {
		after = r.Status().Revision
		return after != before, nil
	})
	switch {
	case err != nil:
		return err
	case !seen:
		return fmt.Errorf("the restart is recorded, but the hub has made no revision of it yet; see `nave rollout status %s`", s.arguments())
	case paused:
		s.env.sayf("%s will restart as revision %s after `nave rollout resume %s`.", s, after, s.arguments())
	default:
		s.env.sayf("%s is restarting as revision %s.", s, after)
	}
	return nil
}

// restartKey returns the annotation that restarts one component, or all of them.
func restartKey(r kinds.Resource, name string) (string, error) {
	app, is := r.Object().(*v1alpha1.App)
	_, isPool := r.Object().(*v1alpha1.WorkerPool)
	switch {
	case !is && (!isPool || name != ""):
		return "", errors.New("only an App, one of its components, or a WorkerPool can be restarted")
	case undoStands(r) || inPhase(r, v1alpha1.RolloutRolledBack):
		return "", fmt.Errorf("that would release the content of revision %s, which was taken back; change the spec first", r.Status().Revision)
	case isPool:
		return v1alpha1.AnnotationRestart, nil
	case name == "" && !slices.ContainsFunc(app.Spec.Components, func(c v1alpha1.Component) bool { return c.Type != v1alpha1.ComponentJob }):
		return "", errors.New("it has only Jobs, which run again when their content changes")
	case name == "":
		return v1alpha1.AnnotationRestart, nil
	}
	i, err := componentIndex(app, name)
	if err != nil {
		return "", err
	}
	if app.Spec.Components[i].Type == v1alpha1.ComponentJob {
		return "", fmt.Errorf("%s is a Job, which runs again when its content changes", name)
	}
	key := v1alpha1.AnnotationRestart + "." + name
	if len(validation.IsQualifiedName(key)) > 0 {
		return "", fmt.Errorf("the name %s is too long for an annotation; restart the whole App", name)
	}
	return key, nil
}
