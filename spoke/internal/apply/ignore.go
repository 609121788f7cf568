package apply

import (
	"context"
	"encoding/json"

	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/wire"
)

// ignoreRule is one of a bundle's rules, parsed.
type ignoreRule struct {
	target wire.Target
	paths  []wire.Path
	// hash is that of the paths.
	hash string
}

// ignoreRulesOf returns the rules that hold for an object. They are parsed once in a pass.
func (s *Session) ignoreRulesOf(object *Object) (rules []ignoreRule) {
	for _, rule := range s.Rules.Ignore[len(s.ignoreRules):] {
		// The hub has refused a revision whose rules do not parse, and strings encode.
		target, err := wire.NewTarget(rule.Target)
		if err != nil {
			rule.Paths = nil
			target, _ = wire.NewTarget(nil)
		}
		encoded, _ := json.Marshal(rule.Paths)
		parsed := ignoreRule{target: target, hash: names.Hash(16, encoded)}
		for _, text := range rule.Paths {
			if path, err := wire.ParseIgnoredPath(text); err == nil {
				parsed.paths = append(parsed.paths, path)
			}
		}
		s.ignoreRules = append(s.ignoreRules, parsed)
	}
	for _, rule := range s.ignoreRules {
		if rule.target.Picks(object.Unstructured) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// ignored returns the fields of an object that the bundle leaves to others.
func (s *Session) ignored(object *Object) (paths []wire.Path) {
	for _, rule := range s.ignoreRulesOf(object) {
		paths = append(paths, rule.paths...)
	}
	return paths
}

// leftHash changes whenever the rules do that leave an object's fields to others, or an autoscaler comes or goes.
func (s *Session) leftHash(ctx context.Context, object *Object) (hash string) {
	if _, stated := replicasOf(object.Unstructured); stated && s.autoscaled(ctx, object) {
		hash = "autoscaled"
	}
	for _, rule := range s.ignoreRulesOf(object) {
		hash = names.Hash(16, []byte(hash+rule.hash))
	}
	return hash
}
