// Package manual_test holds the manual to the product: its examples are valid, and what it links to and the tests that it names exist.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// read returns the repository's files that have a suffix, by path.
func read(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || name == "bin"):
			return fs.SkipDir
		case !strings.HasSuffix(name, suffix):
			return nil
		}
		content, err := fs.ReadFile(repository, name)
		files[name] = string(content)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files that end in %s, and the error %v", len(files), suffix, err)
	}
	return files
}

func TestEveryTestThatTheManualNamesExists(t *testing.T) {
	exists := map[string]bool{}
	for _, content := range read(t, "_test.go") {
		for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)`).FindAllStringSubmatch(content, -1) {
			exists[match[1]] = true
		}
	}
	for page, content := range read(t, ".md") {
		for _, match := range regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(content, -1) {
			if !exists[match[1]] {
				t.Errorf("%s names %s, which does not exist", page, match[1])
			}
		}
	}
}

func TestEveryLinkLeadsToAFileAndItsHeading(t *testing.T) {
	pages, anchors := read(t, ".md"), map[string]bool{}
	for page, content := range pages {
		for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(content, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), "")
			anchors[page+"#"+strings.ReplaceAll(words, " ", "-")] = true
		}
	}
	for page, content := range pages {
		for _, match := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(content, -1) {
			file, anchor := page, match[2]
			if match[1] != "" {
				file = path.Join(path.Dir(page), match[1])
			}
			if _, err := fs.Stat(repository, file); err != nil || anchor != "" && !anchors[file+anchor] {
				t.Errorf("%s links to %s%s, which does not exist", page, file, anchor)
			}
		}
	}
}
