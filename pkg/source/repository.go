package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	yamlv2 "go.yaml.in/yaml/v2"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"nave.dev/nave/pkg/text"
)

const maxIndex = 64 << 20

// index is a Helm repository's index.yaml. With no Entries and no failure, only its etag is known to be current.
type index struct {
	Entries map[string][]indexEntry `yaml:"entries"`
	etag    string
	failure error
}

type indexEntry struct {
	Version string   `yaml:"version"`
	Digest  string   `yaml:"digest"`
	URLs    []string `yaml:"urls"`
}

// chart fetches a chart from a Helm repository or a registry.
func (v *visit) chart(repository *url.URL, wanted Wanted) (stamp Stamp, content *Content, err error) {
	fetch := v.fromRepository
	if repository.Scheme == "oci" {
		fetch = v.fromRegistry
	}
	stamp, packed, err := fetch(repository, wanted)
	if err != nil || packed == nil {
		return stamp, nil, err
	}
	if _, err := archive.LoadArchiveFiles(bytes.NewReader(packed)); err != nil {
		return stamp, nil, fmt.Errorf("version %s of %s is no chart's archive: %w", stamp.Version, wanted.Item.Chart, err)
	}
	return stamp, &Content{Version: stamp.Version, Archive: packed}, nil
}

// fromRepository returns no archive if the known one is current.
func (v *visit) fromRepository(repository *url.URL, wanted Wanted) (Stamp, []byte, error) {
	listed, name := v.indexOf(repository, wanted.Known.ETag), wanted.Item.Chart
	if listed.Entries == nil {
		return wanted.Known, nil, listed.failure
	}
	entries := listed.Entries[name]
	if len(entries) == 0 {
		return Stamp{}, nil, fmt.Errorf("%s has no chart %s; it has %s", repository, name, text.List(likeFirst(name, slices.Sorted(maps.Keys(listed.Entries))), 5))
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	version, err := chooseVersion(wanted.Item, versions)
	if err != nil {
		return Stamp{}, nil, err
	}
	entry := entries[slices.Index(versions, version)]
	stamp := Stamp{Version: version, Digest: entry.Digest, ETag: listed.etag}
	if stamp.Version == wanted.Known.Version && stamp.Digest == wanted.Known.Digest {
		return stamp, nil, nil
	}
	packed, err := v.download(repository, name, entry)
	return stamp, packed, err
}

func (v *visit) indexOf(repository *url.URL, knownETag string) *index {
	key := repository.String()
	if known := v.indexes[key]; known != nil && (known.Entries != nil || known.failure != nil || known.etag == knownETag) {
		return known
	}
	listed, address := &index{}, repository.JoinPath("index.yaml")
	body, etag, err := v.get(address, knownETag, maxIndex)
	if err == nil && (yamlv2.Unmarshal(body, listed) != nil || listed.Entries == nil) {
		listed.Entries, err = nil, fmt.Errorf("%s is not the index of a Helm repository; check the URL", address)
	}
	if listed.etag = etag; !errors.Is(err, errNotModified) {
		listed.failure = err
	}
	v.indexes[key] = listed
	return listed
}

func (v *visit) download(repository *url.URL, name string, entry indexEntry) ([]byte, error) {
	if len(entry.URLs) == 0 {
		return nil, fmt.Errorf("the index of %s has no URL for version %s of %s", repository, entry.Version, name)
	}
	address, err := repository.JoinPath("/").Parse(entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("the index of %s has an invalid URL for version %s of %s", repository, entry.Version, name)
	}
	if address.Scheme == "oci" {
		// Such an entry is oci://HOST/PATH/CHART:TAG.
		folder, tagged := path.Split(address.Path)
		chart, _, _ := strings.Cut(tagged, ":")
		address.Path = folder
		_, packed, err := v.fromRegistry(address, Wanted{Item: Item{Chart: chart, Version: entry.Version}})
		return packed, err
	}
	packed, _, err := v.get(address, "", maxArchive)
	if err == nil && entry.Digest != "" && (&Content{Archive: packed}).Digest() != "sha256:"+strings.TrimPrefix(entry.Digest, "sha256:") {
		err = fmt.Errorf("%s does not have the digest that the repository's index gives for it", address)
	}
	return packed, err
}

// chooseVersion takes the version that is written just so, or else the newest in the range.
func chooseVersion(item Item, versions []string) (string, error) {
	if slices.Contains(versions, item.Version) {
		return item.Version, nil
	}
	wanted := cmp.Or(item.Version, "*")
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return "", fmt.Errorf("%q is neither a version of %s nor a range, such as 1.2.3 or 1.x", wanted, item.Chart)
	}
	var parsed []*semver.Version
	for _, version := range versions {
		if one, err := semver.NewVersion(version); err == nil {
			parsed = append(parsed, one)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	var newest []string
	for _, version := range parsed {
		if constraint.Check(version) {
			return version.Original(), nil
		}
		newest = append(newest, version.Original())
	}
	return "", fmt.Errorf("no version of %s is %s; it has %s", item.Chart, wanted, cmp.Or(text.List(newest, 5), "none"))
}

// likeFirst moves the names that start as one does to the front.
func likeFirst(name string, all []string) []string {
	shared := func(other string) (length int) {
		for length < min(len(name), len(other)) && name[length] == other[length] {
			length++
		}
		return length
	}
	slices.SortStableFunc(all, func(a, b string) int { return shared(b) - shared(a) })
	return all
}
