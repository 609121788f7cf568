package text

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`plain "text", größer 世界 \`: `plain "text", größer 世界 \`,
		"\x1b[2Jcleared":            `\x1b[2Jcleared`,
		"one\r\ntwo\t\a":            `one\r\ntwo\t\a`,
		"\u009b31m \u202egnp.exe":   `\u009b31m \u202egnp.exe`,
		"raw \x9b byte":             "raw \ufffd byte",
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}
