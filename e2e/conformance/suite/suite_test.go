// Package suite_test runs mcs-api's conformance suite. It has a module of its own, since that suite's go.mod has a replace
// directive, and its dependencies are none of nave's.
package suite_test

import (
	"testing"

	"sigs.k8s.io/mcs-api/conformance"
)

func TestConformance(t *testing.T) {
	conformance.TestConformance(t)
}
