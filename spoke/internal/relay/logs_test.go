package relay

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/pkg/tunnel"
)

func TestALogThatIsOpenedAgainRepeatsNothingAndLongLinesAreBroken(t *testing.T) {
	const first = "2026-01-01T00:00:00.1Z one\n2026-01-01T00:00:00.1Z two\r\n"
	var s source
	var texts []string
	for _, log := range []string{first, first + "2026-01-01T00:00:00.2Z " + strings.Repeat("x", maxLine) + "\n2026-01-01T00:00:01Z no end"} {
		err := s.lines(strings.NewReader(log), func(line tunnel.Line) error {
			texts = append(texts, line.Text)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]string{"one", "two", strings.Repeat("x", maxLine-23), strings.Repeat("x", 23), "no end"}, texts); diff != "" {
		t.Error(diff)
	}
}
