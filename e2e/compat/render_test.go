package compat_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/pkg/kube"
)

func TestTheManifestsOfEachReleaseGiveTheSameHashes(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		s := newFleet(t)
		s.Kubectl("create", "namespace", tenant)
		s.Apply(string(r.read(t, "manifests.yaml")))
		s.On(spoke).Play(s.On(spoke).AwaitPendingPod(nil), rig.Running())
		awaitSettled(s)
		s.AwaitReady("bundle/leaving")
		s.Kubectl("patch", "app/shop", "--type=json", "--patch-file", r.path("change.yaml"))
		awaitSettled(s)

		for _, cluster := range []rig.Scene{s, s.On(spoke)} {
			if r.recording(cluster.Cluster + ".jsonl") {
				// Figures of usage come a little later.
				s.AwaitHeartbeats(spoke, 20)
				gather(cluster).save(cluster, r)
			}
			want := load(cluster, r).hashes()
			rig.Eventually(t, func() error { return rig.Equal(want, gather(cluster).hashes()) })
		}
	})
}

// unique matches UIDs, times and places in a queue, which differ from one fleet to the next.
var unique = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|ticket:\d+`)

// hashes lists each object with the labels and annotations of nave's, and each order with its payload.
func (objects stored) hashes() (lines []string) {
	for _, object := range objects {
		marks := map[string]string{}
		maps.Copy(marks, object.GetLabels())
		maps.Copy(marks, object.GetAnnotations())
		maps.DeleteFunc(marks, func(key, _ string) bool { return !strings.HasPrefix(key, "nave.dev/") })
		line := fmt.Sprint(kube.Describe(object), " ", marks)
		if object.GetKind() == "Pod" {
			// Its name is random, or comes from a UID.
			line = fmt.Sprint("Pod ", marks)
		}
		for _, field := range []string{"spec.revision", "spec.payload", "spec.template", "spec.selector", "status.revision"} {
			if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(field, ".")...); found {
				line += fmt.Sprint(" ", field, "=", value)
			}
		}
		lines = append(lines, unique.ReplaceAllString(line, "*"))
	}
	slices.Sort(lines)
	return lines
}
