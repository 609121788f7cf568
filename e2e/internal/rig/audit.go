package rig

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// Write is one request of nave's that changed something, or tried to.
type Write struct {
	Received   time.Time `json:"requestReceivedTimestamp"`
	Verb       string    `json:"verb"`
	RequestURI string    `json:"requestURI"`
	UserAgent  string    `json:"userAgent"`
	ObjectRef  struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	ResponseStatus struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
}

// Created reports whether the request made a new object.
func (w Write) Created() bool {
	return w.ResponseStatus.Code == http.StatusCreated
}

// DryRun reports whether the request was only a trial.
func (w Write) DryRun() bool {
	return strings.Contains(w.RequestURI, "dryRun=")
}

// byNave leaves out nave-demo, which may be the program that simulates the nodes.
func (w Write) byNave() bool {
	return strings.HasPrefix(w.UserAgent, "nave") && !strings.HasPrefix(w.UserAgent, "nave-demo")
}

// Writes returns a function that lists what nave has sent to the cluster since this call.
func (s Scene) Writes() func() []Write {
	s.T.Helper()
	path := s.Fleet.AuditLog(s.Cluster)
	start, err := os.Stat(path)
	Must(s.T, err)
	// A write can be seen before it is logged, so the place in the log does not tell which came earlier.
	since := time.Now().Truncate(time.Microsecond)
	return func() (writes []Write) {
		content, err := os.ReadFile(path)
		Must(s.T, err)
		for line := range bytes.Lines(content[start.Size():]) {
			var write Write
			// The first and the last line may be cut.
			if json.Unmarshal(line, &write) == nil && write.byNave() && !write.Received.Before(since) {
				writes = append(writes, write)
			}
		}
		return writes
	}
}

// SpokeWrites is Writes for one resource, such as "pods", in the namespace on every spoke. It leaves out dry runs.
func (s Scene) SpokeWrites(resource string) func() []Write {
	s.T.Helper()
	var logs []func() []Write
	for _, spoke := range s.Fleet.Spokes() {
		logs = append(logs, s.On(spoke).Writes())
	}
	return func() (writes []Write) {
		for _, log := range logs {
			for _, write := range log() {
				if write.ObjectRef.Resource == resource && write.ObjectRef.Namespace == s.Namespace && !write.DryRun() {
					writes = append(writes, write)
				}
			}
		}
		return writes
	}
}

// Creations returns a function that counts the objects of a resource which nave has made in the namespace, on all
// spokes, since this call.
func (s Scene) Creations(resource string) func() int {
	s.T.Helper()
	writes := s.SpokeWrites(resource)
	return func() int { return len(slices.DeleteFunc(writes(), func(w Write) bool { return !w.Created() })) }
}
