package origin

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/text"
)

// Files has the content of files by their paths.
type Files map[string]string

// Under returns the files, moved into a folder.
func (f Files) Under(folder string) Files {
	moved := Files{}
	for name, content := range f {
		moved[folder+"/"+name] = content
	}
	return moved
}

// Chart is a chart's name, its version and its files. It gets a Chart.yaml unless it has one.
type Chart struct {
	Name, Version string
	Files         Files
}

// Folder returns all the chart's files.
func (c Chart) Folder() Files {
	files := Files{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}", c.Name, c.Version)}
	maps.Copy(files, c.Files)
	return files
}

// Archive packs the chart.
func (c Chart) Archive() []byte {
	var plain bytes.Buffer
	writer, files := tar.NewWriter(&plain), c.Folder()
	// Writing to memory does not fail.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = writer.WriteHeader(&tar.Header{Name: c.Name + "/" + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = writer.Write([]byte(files[name]))
	}
	_ = writer.Close()
	return assignment.Compress(plain.Bytes())
}

type entry struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Digest  string   `json:"digest"`
	URLs    []string `json:"urls"`
}

// Repository is the URL of the Helm repository.
func (s *Server) Repository() string {
	return s.URL + "/charts"
}

// Registry is the URL of the same charts in the registry.
func (s *Server) Registry() string {
	return "oci://" + s.Host() + "/charts"
}

// Publish puts a chart into the repository and the registry.
func (s *Server) Publish(chart Chart) {
	s.PublishArchive(chart.Name, chart.Version, chart.Archive())
}

// PublishArchive is Publish for a chart that is packed.
func (s *Server) PublishArchive(name, version string, archive []byte) {
	type descriptor struct {
		MediaType string `json:"mediaType"`
		Digest    string `json:"digest"`
		Size      int    `json:"size"`
	}
	put := func(method, path string, body []byte) {
		request := httptest.NewRequestWithContext(context.Background(), method, "/v2/charts/"+name+path, bytes.NewReader(body))
		request.Header.Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		s.registry.ServeHTTP(httptest.NewRecorder(), request)
	}
	blob := func(mediaType string, data []byte) descriptor {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		put(http.MethodPost, "/blobs/uploads/?digest="+digest, data)
		return descriptor{MediaType: mediaType, Digest: digest, Size: len(data)}
	}
	put(http.MethodPut, "/manifests/"+strings.ReplaceAll(version, "+", "_"), fmt.Appendf(nil, `{"schemaVersion":2,"config":%s,"layers":[%s]}`,
		text.JSON(blob("application/vnd.cncf.helm.config.v1+json", fmt.Appendf(nil, `{"name":%q,"version":%q}`, name, version))),
		text.JSON(blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive))))

	file := name + "-" + version + ".tgz"
	s.mu.Lock()
	defer s.mu.Unlock()
	s.archives["/charts/"+file] = archive
	others := slices.DeleteFunc(s.entries[name], func(e entry) bool { return e.Version == version })
	s.entries[name] = append(others, entry{Name: name, Version: version, Digest: fmt.Sprintf("%x", sha256.Sum256(archive)), URLs: []string{file}})
}

func (s *Server) serveCharts(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	body := s.archives[r.URL.Path]
	if r.URL.Path == "/charts/index.yaml" {
		body = fmt.Appendf(nil, `{"apiVersion":"v1","entries":%s}`, text.JSON(s.entries))
	}
	s.mu.Unlock()
	if body == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
