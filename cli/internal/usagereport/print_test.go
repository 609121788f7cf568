package usagereport

import "testing"

func TestCellsStayTextInASpreadsheet(t *testing.T) {
	for cell, want := range map[string]string{
		"shop":          "shop",
		"(none)":        "(none)",
		"=SUM(A1)":      "'=SUM(A1)",
		"+1":            "'+1",
		"-1":            "'-1",
		"@cmd":          "'@cmd",
		"\t=1":          `'\t=1`,
		"dec-25":        "'dec-25",
		"True":          "'True",
		"marketing":     "marketing",
		"007":           "'007",
		"1e5":           "'1e5",
		"(1)":           "'(1)",
		"class;=SUM(1)": "class;'=SUM(1)",
		"a\r\n=1":       `a\r\n=1`,
	} {
		if got := asText(cell); got != want {
			t.Errorf("%q: want %q, got %q", cell, want, got)
		}
	}
}

func TestBytesAreRoundedToTheirLargestUnit(t *testing.T) {
	for amount, want := range map[int64]string{0: "0", 1023: "1023", 64 << 20: "64Mi", 1536 << 20: "1.5Gi", 1e9: "953.67Mi", 1<<62 - 1: "4Ei"} {
		if got := bytes.short(amount); got != want {
			t.Errorf("%d: want %s, got %s", amount, want, got)
		}
	}
}
