package manifest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestBombsAreRefusedInBoundedMemory(t *testing.T) {
	laughs := thing + "l0: &l0 [a, a]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	for name, text := range map[string]string{
		"nested aliases":      laughs,
		"aliases of a string": thing + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]",
		"aliases of a key":    thing + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("{*a : 1},", 1000) + "]",
		"merges of a string":  thing + "a: &a {k: " + strings.Repeat("x", 1<<20) + "}\n<<: [" + strings.Repeat("*a,", 1000) + "]",
		"gzip":                strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 4096),
		"dense YAML":          thing + "a: [" + strings.Repeat("a,", 8<<20) + "]",
		"one dense object":    thing + "a: [" + strings.Repeat("a,", 700_000) + "]",
		"one dense item":      "kind: List\nitems:\n- {apiVersion: v1, kind: A, metadata: {name: a}, a: [" + strings.Repeat("a,", 700_000) + "]}",
		"dense beside items":  thing + "items: []\na: [" + strings.Repeat("a,", 700_000) + "]",
		"dense as items":      thing + "items: [" + strings.Repeat("a,", 700_000) + "]",
		"dense JSON":          "[" + strings.Repeat("{},", 1<<20) + "{}]",
		"comments":            thing + strings.Repeat("#\n\n", 8<<20),
		"objects":             strings.Repeat(jsonA, MaxObjects+1),
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := read(text)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, ErrTooLarge) {
				t.Errorf("got the error %v", err)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > maxWeight {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestOneReaderHoldsOneBudget(t *testing.T) {
	for name, half := range map[string]string{
		"objects": strings.Repeat(jsonA, MaxObjects/2),
		"bytes":   "#" + strings.Repeat(" ", MaxBytes/2-1),
	} {
		var reader Reader
		for range 2 {
			if _, err := reader.Read("half", strings.NewReader(half)); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if _, err := reader.Read("more", strings.NewReader(jsonA)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

func TestADenseListIsRead(t *testing.T) {
	const count = 100
	row := strings.Repeat("1,", 600_000/count)
	item := "- metadata:\n    name: a\n\n# between\n  data:\n    rows: |\n      - " + row + "\n"
	text := "apiVersion: v1\nitems:\n" + strings.Repeat(item, count) + "kind: ConfigMapList\n"
	objects := mustRead(t, text)
	if len(objects) != count {
		t.Fatalf("got %d objects", len(objects))
	}
	if last := objects[count-1]; last.GetKind() != "ConfigMap" || child(last.Object, "data")["rows"] != "- "+row+"\n" {
		t.Errorf("%s was misread", last.Describe())
	}
	_, err := read(strings.Replace(text, "kind:", "- {a: .inf}\nkind:", 1))
	wantError(t, err, "line 703: a number")
}

func TestNoYAMLHasMoreNodesThanItsPunctuationShows(t *testing.T) {
	for _, c := range []struct{ start, unit, end string }{
		{"[", `"":0,`, "]"}, {"[", "{}:{},", "]"}, {"[", "? a,", "]"}, {"{", "a,", "}"},
		{"", "a:\n", ""}, {"", "?\n", ""}, {"", "-\n", ""}, {"", "-\u0085", ""}, {"", "- - a: {}\n", ""},
	} {
		text := []byte(c.start + strings.Repeat(c.unit, 100) + c.end)
		root, err := section{text: text}.parse()
		if err != nil {
			t.Fatalf("%q: %v", c.unit, err)
		}
		if nodes, bound := countNodes(root)-1, mostNodes(text); nodes > bound {
			t.Errorf("%q makes %d nodes below the root, and was taken for %d at most", c.unit, nodes, bound)
		}
	}
}
