// Package source fetches charts and folders in Git, and renders them into objects. The hub only says when.
//
// All of it happens in child processes, since what is fetched is a tenant's input, and a template is a tenant's program. A child
// that fetches reaches only the URLs that are allowed, and a child that renders reaches nothing.
package source

import (
	"crypto/sha256"
	"encoding/hex"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// ServeIfChild returns at once, unless this process is one of this package's children. It then does its work, and exits. A
// program or a test that uses the package calls it first.
func ServeIfChild() {
	fetching.ServeIfAsked()
	kustomizing.ServeIfAsked()
	templating.ServeIfAsked()
}

// Place is a repository, and the way into it. One visit serves all that is wanted there.
type Place struct {
	// Git says that URL is a Git repository's, and Ref what to take of that. Otherwise URL is a Helm repository's or a registry's.
	Git      bool
	URL, Ref string
	Login    Login
	Allowed  Allowed
}

// Key is equal for equal places.
func (p Place) Key() string {
	return names.Hash(32, text.JSON(p))
}

// Check refuses an item that is not allowed, without a visit.
func (p Place) Check(item Item) error {
	address, err := parseURL(p.URL)
	if err != nil {
		return err
	}
	if address.Scheme == "oci" {
		address = address.JoinPath("/", item.Chart)
	}
	return p.Allowed.Check(address)
}

// Item is one thing in a place: a chart in some range of versions, or a folder.
type Item struct {
	Chart, Version string
	Path           string
	// Namespace is given to the folder's objects that name none, unless the folder is a chart.
	Namespace string
}

// Locate says what a bundle's source names. The place has no login yet, and allows nothing.
func Locate(spec *v1alpha1.BundleSource) (Place, Item) {
	if git := spec.Git; git != nil {
		return Place{Git: true, URL: git.URL, Ref: git.Ref}, Item{Path: git.Path, Namespace: spec.Namespace}
	}
	return Place{URL: spec.Helm.Repository}, Item{Chart: spec.Helm.Chart, Version: spec.Helm.Version}
}

// Content is what an item holds: a chart's archive, or objects as lines of JSON.
type Content struct {
	// Version is the chart's, or the commit.
	Version          string
	Archive          []byte
	Objects, Secrets []byte
}

// Digest hashes the content, without its version.
func (c *Content) Digest() string {
	hash := sha256.New()
	for _, piece := range [][]byte{c.Archive, c.Objects, c.Secrets} {
		hash.Write(piece)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}
