package hold_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/hold"
)

func TestAClusterIsHeldByItsLongestFreezeAndOutsideTheWindowsOfBothAdminAndOwner(t *testing.T) {
	const (
		office = `{cron: "0 9 * * 1-4", duration: 7h, timeZone: Europe/Berlin}`
		night  = `{cron: "0 22 * * *", duration: 4h}`
	)
	// 2030-01-07 is a Monday, and Berlin's clocks go forward on 2030-03-31.
	for name, c := range map[string]struct {
		frozen, windows string
		own             map[string]string
		at, want        string
	}{
		"no rules":             {at: "2030-01-07T00:00:00Z"},
		"a window's start":     {windows: office, at: "2030-01-07T08:00:00Z"},
		"its last second":      {windows: office, at: "2030-01-07T14:59:59Z"},
		"its end":              {windows: office, at: "2030-01-07T15:00:00Z", want: "OutsideWindow is outside its windows until 2030-01-08T08:00:00Z"},
		"a weekend with DST":   {windows: office, at: "2030-03-29T10:00:00Z", want: "until 2030-04-01T07:00:00Z"},
		"past midnight":        {windows: night, at: "2030-01-08T01:00:00Z"},
		"the earlier of two":   {windows: office + "," + night, at: "2030-01-07T16:00:00Z", want: "until 2030-01-07T22:00:00Z"},
		"an invalid window":    {windows: `{cron: "0 25 * * *", duration: 1h}`, at: "2030-01-07T00:00:00Z", want: "has no valid window (spec.windows[0].cron"},
		"a freeze in a window": {frozen: "2030-01-07T12:00:00+01:00", windows: office, at: "2030-01-07T09:00:00Z", want: "Frozen is frozen until 2030-01-07T11:00:00Z (a b)"},
		"a freeze's end":       {frozen: "2030-01-07T11:00:00Z", at: "2030-01-07T11:00:00Z"},
		"an unreadable freeze": {frozen: "Monday", at: "2030-01-07T00:00:00Z", want: "Frozen is frozen until the annotation"},
		"the owner's is longer": {
			frozen: "2030-01-08T00:00:00Z", own: map[string]string{v1alpha1.AnnotationFrozenUntil: "2030-01-09T00:00:00Z"},
			at: "2030-01-07T00:00:00Z", want: "frozen by its owner until 2030-01-09T00:00:00Z",
		},
		"both lists must be open": {
			windows: office, own: map[string]string{v1alpha1.AnnotationWindows: "# ours\r\n- cron: 0 12 * * 3\r\n  duration: 12h\r\n"},
			at: "2030-01-07T09:00:00Z", want: "until 2030-01-09T12:00:00Z",
		},
		"lists that never meet": {windows: office, own: map[string]string{v1alpha1.AnnotationWindows: "[" + night + "]"}, at: "2030-01-07T09:00:00Z", want: "do not overlap"},
		"a misspelt field":      {own: map[string]string{v1alpha1.AnnotationWindows: `[{cron: "* * * * *", duration: 1h, zone: UTC}]`}, at: "2030-01-07T09:00:00Z", want: "must list 1 to 16"},
		"too long a list": {
			own: map[string]string{v1alpha1.AnnotationWindows: `- {cron: "* * * * *", duration: 1h}` + strings.Repeat("\n", 5000)}, at: "2030-01-07T09:00:00Z", want: "4096 bytes",
		},
	} {
		spoke := &v1alpha1.SpokeCluster{}
		spoke.Annotations = map[string]string{v1alpha1.AnnotationFrozenUntil: c.frozen, v1alpha1.AnnotationFrozenReason: "a  b\n"}
		spoke.Status.OwnHold = hold.Own(c.own)
		at, err := time.Parse(time.RFC3339, c.at)
		if err := errors.Join(err, yaml.Unmarshal([]byte("["+c.windows+"]"), &spoke.Spec.Windows)); err != nil {
			t.Fatal(err)
		}
		held := hold.Of(spoke).At(at)
		switch {
		case held == nil && c.want != "", held != nil && (c.want == "" || !strings.Contains(string(held.Reason)+" "+held.Message, c.want)):
			t.Errorf("%s: want %q, got %+v", name, c.want, held)
		case held.Stops(false) != (held != nil), held.Stops(true) != strings.Contains(c.want, "rozen"):
			t.Errorf("%s: only a freeze stops a rollback, got %+v", name, held)
		}
	}
}
