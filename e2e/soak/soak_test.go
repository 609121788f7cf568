// Package soak_test changes a fleet at random while things go wrong in it, and checks nave's promises all along. See
// docs/soak.md.
package soak_test

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

// The defaults make the short soak, which is part of `make test`.
var (
	seeds  = flag.String("seeds", "1", "seeds to soak with, one after another, separated by commas")
	spokes = flag.Int("spokes", 2, "spokes of the fleet, at least 2")
	faults = flag.Int("faults", 40, "faults of every kind for each seed")
	gentle = flag.Int("gentle-faults", 0, "faults without kills, across which growth is measured; half as many come first to warm up")
	quiet  = flag.Duration("quiet", 3*time.Second, "how long a settled fleet has to be silent")
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	rig.Must(t, rig.Expect(*spokes >= 2, "-spokes must be at least 2"), rig.Expect(*faults > 0, "-faults must be at least 1"))
	nave, err := testbed.BuildNave(t.Context())
	rig.Must(t, err)
	for field := range strings.SplitSeq(*seeds, ",") {
		seed, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			t.Fatalf("-seeds takes numbers, and got %q", field)
		}
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			p := plan{nave: nave, seed: seed, spokes: *spokes, faults: *faults, gentle: *gentle, quiet: *quiet, patience: 3 * time.Minute}
			if err := p.run(t); err != nil {
				t.Fatalf("seed %d: %v\nRepeat it with: make soak SEEDS=%[1]d SOAK_FLAGS='-spokes %[3]d -faults %d -gentle-faults %d -quiet %s'",
					seed, err, p.spokes, p.faults, p.gentle, p.quiet)
			}
		})
	}
}
