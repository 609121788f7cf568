package run

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestALogThatIsCutShowsNoPartOfASecret(t *testing.T) {
	const first, begun = "first\n", "the key is open-ses"
	for reason, c := range map[string]struct {
		log  io.Reader
		want string
	}{
		"it is whole":     {strings.NewReader(first + begun + "ame"), first + "the key is " + hidden},
		"it breaks off":   {io.MultiReader(strings.NewReader(first+begun), iotest.ErrReader(io.ErrUnexpectedEOF)), first},
		"it is too large": {strings.NewReader(first + strings.Repeat(".", maxTailRead-len(first+begun)) + begun + "ame"), first},
	} {
		if got := tailOf(c.log, []string{"open-sesame"}); got != c.want {
			t.Errorf("%s: want %q, got %q", reason, c.want, got)
		}
	}
}
