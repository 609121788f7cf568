package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"

	"nave.dev/nave/hack/testbed"
)

// benchUser is the user agent of the writes that stand for a user's, or for a workload controller's.
const benchUser = "bench-user"

// writes counts nave's requests that changed something on a cluster, or tried to, by verb and resource.
type writes struct {
	byKind map[string]int
	// upkeep is Leases and tokens, which all leaves out. events are part of all.
	all, upkeep, events, conflicts int
}

func (w writes) String() string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(w.byKind)) {
		kinds = append(kinds, fmt.Sprint(w.byKind[kind], " ", kind))
	}
	return strings.Join(kinds, ", ")
}

func (s *stage) countWrites() func() (writes, error) {
	return s.countWritesOn(testbed.Hub)
}

// countWritesOn returns a function that counts, in a cluster's audit log, the writes since this call. Dry runs count too.
func (s *stage) countWritesOn(cluster string) func() (writes, error) {
	path := s.AuditLog(cluster)
	start, startErr := os.Stat(path)
	return func() (writes, error) {
		w := writes{byKind: map[string]int{}}
		file, err := os.Open(path)
		if err := errors.Join(startErr, err); err != nil {
			return w, err
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(io.NewSectionReader(file, start.Size(), math.MaxInt64))
		for lines.Scan() {
			var event struct {
				Verb, UserAgent string
				ObjectRef       struct{ Resource, Subresource string }
				ResponseStatus  struct{ Code int }
			}
			// The first and the last line may be cut.
			if json.Unmarshal(lines.Bytes(), &event) != nil || strings.HasPrefix(event.UserAgent, "kube-") || strings.HasPrefix(event.UserAgent, benchUser) {
				continue
			}
			if ref := event.ObjectRef; ref.Resource == "leases" || ref.Resource == "tokenreviews" || ref.Subresource == "token" {
				w.upkeep++
				continue
			}
			w.byKind[strings.TrimSuffix(event.Verb+" "+event.ObjectRef.Resource+"/"+event.ObjectRef.Subresource, "/")]++
			w.all++
			if event.ObjectRef.Resource == "events" {
				w.events++
			}
			if event.ResponseStatus.Code == http.StatusConflict {
				w.conflicts++
			}
		}
		return w, lines.Err()
	}
}
