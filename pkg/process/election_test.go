package process

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection"
)

func TestTheElectionsSettingsReplaceADeadLeaderWithinTwentySeconds(t *testing.T) {
	// A standby may be one look late in seeing the last renewal, and another in seeing that it has expired.
	longestLook := time.Duration(retryPeriod.Seconds() * (1 + leaderelection.JitterFactor) * float64(time.Second))
	if worst := longestLook + leaseDuration + longestLook; worst > 19*time.Second {
		t.Errorf("a standby may take %s, which leaves it less than a second to start", worst)
	}
	if retryPeriod+renewDeadline > tenure {
		t.Error("the fence closes while the elector is still trying to renew")
	}
}

func TestAFenceClosesForGoodWhenItsLastRenewalIsTooOld(t *testing.T) {
	taking := func(duration time.Duration, err error) func() error {
		return func() error {
			time.Sleep(duration)
			return err
		}
	}
	for why, c := range map[string]struct {
		before, after time.Duration
		renew         func() error
		open          bool
	}{
		"renewed in time":                  {tenure / 2, tenure, taking(0, nil), true},
		"frozen after a renewal":           {0, leaseDuration, taking(0, nil), false},
		"the renewal failed":               {tenure / 2, tenure, taking(0, errors.New("no")), false},
		"the renewal's answer was slow":    {0, tenure, taking(time.Second, nil), false},
		"won again, after another's reign": {leaseDuration, 0, taking(0, nil), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			deposed := false
			f := &fence{depose: func() { deposed = true }}
			_ = f.extend(taking(0, nil))
			time.Sleep(c.before)
			_ = f.extend(c.renew)
			time.Sleep(c.after)
			if open := f.open(); open != c.open || deposed == c.open {
				t.Errorf("%s: open is %t, and deposed %t", why, open, deposed)
			}
		})
	}
}
