package telemetry

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/api/v1alpha1"
)

func TestBeyondTheBoundNamespacesAreSummedAndNothingIsLost(t *testing.T) {
	classes := map[string]int64{"fast": 5, "slow": 7}
	got := bound(map[account]v1alpha1.Amounts{
		{"eu", "a"}: {MilliCPU: 1, Storage: classes},
		{"eu", "b"}: {MilliCPU: 2},
		{"us", "b"}: {MilliCPU: 4},
		{"eu", "c"}: {MilliCPU: 8},
	}, 9)
	want := map[account]v1alpha1.Amounts{
		{"eu", "b"}:             {MilliCPU: 2},
		{"us", "b"}:             {MilliCPU: 4},
		{"eu", otherNamespaces}: {MilliCPU: 9, Storage: classes},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
