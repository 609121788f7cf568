// Package compat_test holds each build to what earlier releases stored, and to the names that they gave out. Each folder of
// testdata is one release's, and never changes. CONTRIBUTING.md says how to add one.
package compat_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
)

const (
	spoke  = "spoke-1"
	tenant = "shop"
)

var record = flag.Bool("record", false, "record what this build stores, in each folder of testdata that has only its manifests")

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	m.Run()
}

// release is a folder of testdata.
type release string

func (r release) path(name string) string { return filepath.Join("testdata", string(r), name) }

func (r release) read(t *testing.T, name string) []byte {
	content, err := os.ReadFile(r.path(name))
	rig.Must(t, err)
	return content
}

// recording reports whether the file is yet to be written, and may be.
func (r release) recording(name string) bool {
	_, err := os.Stat(r.path(name))
	return *record && os.IsNotExist(err)
}

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	folders, err := os.ReadDir("testdata")
	rig.Must(t, err, rig.Expect(len(folders) > 0, "testdata has no release"))
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) { test(t, release(folder.Name())) })
	}
}

// newFleet returns the tenant's namespace, not yet made, on a fleet of the test's own: the namespace is part of each hash.
func newFleet(t *testing.T) rig.Scene {
	binary, err := testbed.BuildNave(t.Context())
	rig.Must(t, err)
	var fleet rig.Fleet
	fleet.Fleet, err = testbed.Up(t.Context(), testbed.Options{Spokes: 1, Nave: binary, SpokeArgs: []string{"--heartbeat-interval", "500ms"}})
	rig.Must(t, err)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			t.Log(fleet.LogTail(ctx, testbed.Hub), fleet.LogTail(ctx, spoke))
		}
		rig.Must(t, fleet.Down(ctx))
	})
	rig.Must(t, fleet.Connect())
	return rig.Scene{T: t, Fleet: &fleet, Cluster: testbed.Hub, Namespace: tenant}
}

// placed are the resources, in each release's manifests, that have revisions.
var placed = []string{"app/shop", "bundle/plain", "clusterbundle/policy", "workerpool/shells", "monitor/all"}

// awaitSettled waits until the manifests have come as far as they do by themselves.
func awaitSettled(s rig.Scene) {
	s.T.Helper()
	for _, resource := range placed {
		s.AwaitReady(resource)
	}
	s.AwaitSession("debug", v1alpha1.SessionActive)
	s.AwaitWorkers("shells", v1alpha1.WorkerCounts{Idle: 1, Claimed: 1})
	s.AwaitRun("done", v1alpha1.RunSucceeded)
	rig.Await(s, "going", func(run *v1alpha1.WorkflowRun) error {
		return rig.Equal("first=Succeeded held=Running last=Pending", rig.Steps(run))
	})
}
