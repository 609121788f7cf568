package resource

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

// awaitNewest waits until the hub has made a revision of the resource as it is now. Its notes name the sources that could not be checked.
func (h Handle) awaitNewest(ctx context.Context) (newest kinds.Resource, notes []string, err error) {
	sources := sourceCheck{Handle: h}
	seen, err := h.awaitHub(ctx, func(r kinds.Resource) (bool, error) {
		newest = r
		change, err := sources.unseen(ctx, r)
		return change == "" && err == nil, err
	})
	switch {
	case err != nil:
		return nil, nil, err
	case !seen:
		return nil, nil, fmt.Errorf("the hub has not seen the latest change to %s; `nave doctor` checks that the hub is running", h)
	case newest.Status().Revision == "":
		return nil, nil, fmt.Errorf("%s has no valid revision yet; `nave rollout status %s` says why", h, h.Arguments())
	}
	return newest, sources.notes, nil
}

// annotateNewest is annotateSame for the resource that awaitNewest returns.
func (h Handle) annotateNewest(ctx context.Context, edit func(r kinds.Resource, annotations map[string]string) error) (notes []string, err error) {
	newest, notes, err := h.awaitNewest(ctx)
	if err != nil {
		return nil, err
	}
	return notes, h.annotateSame(ctx, newest, edit)
}

// annotateSame changes the annotations on condition that the newest revision is still the one that was seen.
func (h Handle) annotateSame(ctx context.Context, seen kinds.Resource, edit func(r kinds.Resource, annotations map[string]string) error) error {
	return h.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		if r.Status().Revision != seen.Status().Revision || r.Status().ObservedGeneration != r.Object().GetGeneration() {
			return fmt.Errorf("%s has just changed; look at `nave rollout status %s`, and try again", h, h.Arguments())
		}
		return edit(r, annotations)
	})
}

// unseenChange names a change to the resource that its status does not reflect yet. A change to an annotation does not
// raise the generation, so those are checked one by one.
func unseenChange(r kinds.Resource) string {
	status, object := r.Status(), r.Object()
	resume := object.GetAnnotations()[v1alpha1.AnnotationResume]
	switch {
	case status.ObservedGeneration < object.GetGeneration():
		return fmt.Sprintf("generation %d", object.GetGeneration())
	case resume != "" && resume != status.Resumed:
		return "the resume"
	case undone(r) && !inPhase(r, v1alpha1.RolloutUndone) && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return "the undo"
	}
	return unseenSource(r)
}

// sourceCheck tells whether a status reflects the resource's sources as they are now. A source is a hub object that the
// resource uses, such as a ConfigMap, and editing a source does not raise the resource's generation.
type sourceCheck struct {
	Handle
	// seen holds, by kind, the hash of every state that was read since the operation began. Any of them is recent enough.
	// Insisting on the latest would wait for ever on a source that keeps changing.
	seen map[string][]string
	// skipped names the kinds that could not be read, and notes tells the user of those that are forbidden.
	skipped, notes []string
}

// unseen names a change, to the resource or to a source, that the status does not reflect yet.
func (c *sourceCheck) unseen(ctx context.Context, r kinds.Resource) (string, error) {
	if change := unseenChange(r); change != "" || c.behind(r) == "" {
		return change, nil
	}
	_, sources, err := r.Content(&manifest.Reader{})
	if err != nil {
		// The hub hits the same error, and reports it in the status.
		return "", ctx.Err()
	}
	hashes, forbidden, err := (&gather.Loader{Hub: c.Hub}).Observe(ctx, sources)
	if err != nil {
		return "", err
	}
	if c.seen == nil {
		c.seen = map[string][]string{}
	}
	for kind, hash := range hashes {
		c.seen[kind] = append(c.seen[kind], hash)
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Status().ObservedSources)) {
		if _, read := hashes[kind]; !read && !slices.Contains(c.skipped, kind) {
			c.skipped = append(c.skipped, kind)
			if slices.Contains(forbidden, kind) {
				c.notes = append(c.notes, fmt.Sprintf("note: you may not read the %ss that %s uses, so nave cannot wait for the hub to see an edit to them", kind, c.Handle))
			}
		}
	}
	if stale := c.behind(r); stale != "" {
		return "the latest change to a " + stale + " that the resource uses", nil
	}
	return "", nil
}

// behind names the kinds of source whose hash in the status matches no state that was read.
func (c *sourceCheck) behind(r kinds.Resource) string {
	var stale []string
	for kind, hash := range r.Status().ObservedSources {
		if !slices.Contains(c.seen[kind], hash) && !slices.Contains(c.skipped, kind) {
			stale = append(stale, kind)
		}
	}
	slices.Sort(stale)
	return text.List(stale, 3)
}
