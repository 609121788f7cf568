package manual_test

import (
	"regexp"
	"strings"
	"testing"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

var fleet rig.Fleet

func TestMain(m *testing.M) {
	rig.Main(m, testbed.Options{}, &fleet)
}

func TestTheHubAcceptsEverySampleAndEveryWholeExample(t *testing.T) {
	s := fleet.Scene(t)
	s.Kubectl("apply", "--dry-run=server", "-f", "../../config/samples")
	examples := 0
	for page, content := range read(t, ".md") {
		for _, match := range regexp.MustCompile("(?ms)^```yaml\n(apiVersion:.*?)^```$").FindAllStringSubmatch(content, -1) {
			if _, err := s.TryKubectl(match[1], "apply", "--dry-run=server", "-f", "-"); err != nil {
				t.Errorf("%s: %v", page, err)
			}
			examples += strings.Count(match[1], "apiVersion: nave.dev/")
		}
	}
	rig.Must(t, rig.Expect(examples >= 8, "want an example of each kind, found %d", examples))
}
