package cli

import (
	"context"
	"maps"
	"slices"

	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/text"
)

// sourceCheck tells whether a status describes the resource's sources as they are now. An edit of a ConfigMap that the
// resource follows raises no generation of the resource's own.
type sourceCheck struct {
	subject
	// seen has, by kind, the hashes of all the states that the command has read. Each is as new as the command's start, so a
	// source that keeps changing is not waited for without end.
	seen map[string][]string
	// skipped names the kinds that the user may not read.
	skipped []string
}

// unseen names a change that the status does not answer yet, to the resource itself or to a source.
func (c *sourceCheck) unseen(ctx context.Context, r kinds.Resource) (string, error) {
	if change := unseenChange(r); change != "" || c.behind(r) == "" {
		return change, nil
	}
	_, sources, err := r.Content(&manifest.Reader{})
	if err != nil {
		// The hub has found the same, and the status says so.
		return "", ctx.Err()
	}
	hashes, forbidden, err := (&gather.Loader{Hub: c.hub}).Observe(ctx, sources)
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
				c.env.notef("note: you may not read the %ss that %s uses, so an edit of one that the hub has yet to see is not waited for", kind, c.subject)
			}
		}
	}
	if stale := c.behind(r); stale != "" {
		return "the latest change to a " + stale + " that it uses", nil
	}
	return "", nil
}

// behind names the kinds of source of which the status describes a state that the command has not read.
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
