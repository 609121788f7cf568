// Package interop_test holds nave to other tools: Argo CD, the readers of ClusterProfiles, and a manager that hands its work over.
package interop_test

import (
	"testing"

	"nave.dev/nave/e2e/internal/rig"
)

const (
	eu = "spoke-1"
	us = "spoke-2"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, rig.Brisk(2), &fleet)
}
