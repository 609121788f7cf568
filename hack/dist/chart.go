package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apimachinery/pkg/util/version"
)

// addChart packages config/ as Helm would, with this release's version and image.
func (r release) addChart() error {
	image, err := name.NewTag(r.image)
	if err != nil {
		return fmt.Errorf("IMAGE is %q, and has to be a name with a tag, such as nave:v1: %w", r.image, err)
	}
	var a archive
	for _, file := range []struct {
		name   string
		values map[string]string
	}{
		{"Chart.yaml", map[string]string{"version": chartVersion(r.version), "appVersion": image.TagStr()}},
		{"values.yaml", map[string]string{"repository": strings.TrimSuffix(r.image, ":"+image.TagStr())}},
	} {
		content, err := os.ReadFile("config/" + file.name)
		if err != nil {
			return err
		}
		// Editing the text keeps the comments, which `helm show values` prints.
		for key, value := range file.values {
			content = regexp.MustCompile(`(?m)^( *`+key+`): .*$`).ReplaceAll(content, fmt.Appendf(nil, "$1: %q", value))
		}
		a.add("nave/"+file.name, 0o644, content)
	}
	a.copy("nave/", "config", "values.schema.json", "templates/*", "crd/*.yaml", "hub/*.yaml", "spoke/*.yaml")
	r.files["nave-"+chartVersion(r.version)+".tgz"], err = a.bytes()
	return err
}

// chartVersion is semantic, as Helm demands, even for a checkout that has no tag.
func chartVersion(release string) string {
	if parsed, err := version.ParseSemantic(release); err == nil {
		return parsed.String()
	}
	return "0.0.0-g" + strings.NewReplacer(".", "-", "_", "-").Replace(release)
}
