package assignment

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"nave.dev/nave/api/v1alpha1"
)

// Bundle is the payload of a Bundle or a ClusterBundle.
type Bundle struct {
	v1alpha1.BundleRules `json:",inline"`
	// Mirror lists the objects whose whole status the hub wants.
	Mirror []Ref `json:"mirror,omitempty"`
}

// Bounds of a bundle's detail, and of its status on the hub.
const (
	MaxObjects     = 100
	MaxFields      = 200
	MaxDriftFields = 10
	MaxValue       = 512
	// MaxDetail is the most bytes in a detail, but for a run's.
	MaxDetail = 128 << 10
)

// BundleDetail is what a spoke reports of a bundle beyond its units. The hub fills in the cluster's name.
type BundleDetail struct {
	Objects   []v1alpha1.ObjectStatus `json:"objects,omitempty"`
	Fields    []v1alpha1.FieldValue   `json:"fields,omitempty"`
	Mirrors   []Mirror                `json:"mirrors,omitempty"`
	Unchecked int                     `json:"unchecked,omitempty"`
	Drifted   int                     `json:"drifted,omitempty"`
	// Unmirrored counts the statuses that did not fit.
	Unmirrored int `json:"unmirrored,omitempty"`
}

// Mirror is the status of one object.
type Mirror struct {
	Ref Ref `json:"ref"`
	// Generation is that of the spoke's object, which the status may refer to.
	Generation int64           `json:"generation"`
	Status     json.RawMessage `json:"status"`
}

// WorstFirst sorts objects by health, so that a bounded list keeps those that matter most.
func WorstFirst(a, b v1alpha1.ObjectStatus) int {
	order := []v1alpha1.Health{
		v1alpha1.HealthHealthy, v1alpha1.HealthUnchecked, v1alpha1.HealthUnknown,
		v1alpha1.HealthPaused, v1alpha1.HealthProgressing, v1alpha1.HealthDegraded, v1alpha1.HealthFailed,
	}
	noted := func(o v1alpha1.ObjectStatus) int { return min(len(o.Message), 1) }
	return cmp.Or(slices.Index(order, b.Health)-slices.Index(order, a.Health), len(b.Drift)-len(a.Drift), noted(b)-noted(a))
}

// ManifestsKey returns the key under which a ConfigMap or Secret of `nave bundle` holds one piece, counted from 1, of a
// bundle's gzipped manifests.
func ManifestsKey(piece, pieces int) string {
	if pieces == 1 {
		return "manifests.json.gz"
	}
	return fmt.Sprintf("manifests.json.gz.piece-%d-of-%d", piece, pieces)
}

var pieceKey = regexp.MustCompile(`^manifests\.json\.gz\.piece-([1-9]\d{0,3})-of-([1-9]\d{0,3})$`)

// ParseManifestsKey takes any other key for manifests in one piece.
func ParseManifestsKey(key string) (piece, pieces int) {
	match := pieceKey.FindStringSubmatch(key)
	if match == nil {
		return 1, 1
	}
	piece, _ = strconv.Atoi(match[1]) // The pattern allows only small numbers.
	pieces, _ = strconv.Atoi(match[2])
	return piece, pieces
}
