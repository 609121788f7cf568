package bundler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"nave.dev/nave/api/v1alpha1"
)

func hookDoc(kind, name, events, weight string, lines ...string) string {
	return doc(kind, fmt.Sprintf("name: %s, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: %s}", name, events, weight), lines...)
}

func TestHooksBecomeWavesThatCannotDeadlock(t *testing.T) {
	const job, claim = "batch/v1 Job", "v1 PersistentVolumeClaim"
	input := hookDoc("v1 ServiceAccount", "account", "pre-install,pre-upgrade", `"-5"`) +
		hookDoc(claim, "scratch", "pre-install", `"-5"`) +
		hookDoc(claim, "data", "pre-install", `"-5"`) +
		hookDoc(job, "prepare", "pre-install, pre-delete", "10", "spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: scratch}}]}}}") +
		hookDoc(job, "upgrade-only", "pre-upgrade", `""`) +
		hookDoc(job, "migrate", "post-install,pre-upgrade", `"-1"`) +
		hookDoc(job, "announce", "post-upgrade", `"7"`) +
		hookDoc("v1 Namespace", "space", "pre-install", `"-5"`) +
		hookDoc("v1 Pod", "probe", "test", `""`) +
		hookDoc(job, "wipe", "pre-delete,post-rollback", `""`) +
		doc(job, `name: own, annotations: {helm.sh/hook: post-upgrade, helm.sh/hook-weight: "7", nave.dev/wave: "9"}`)
	want := map[string]string{
		"account": "-2", "scratch": "-1", "data": "", "prepare": "-1", "upgrade-only": "", "migrate": "", "announce": "", "space": "", "own": "9",
	}
	for _, wait := range []bool{false, true} {
		if wait {
			want["migrate"], want["announce"] = "1", "2"
		}
		result := mustBuild(t, Request{ClusterScoped: true, PostHooksWait: wait}, input)
		got := map[string]string{}
		for _, object := range contents(t, result) {
			got[object.GetName()] = object.GetAnnotations()[v1alpha1.AnnotationWave]
			if object.GetAnnotations()["helm.sh/hook"] != "" {
				t.Errorf("%s is still a hook", object.GetName())
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with waiting %v: %s", wait, diff)
		}
		if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, "Pod probe: left out") || !strings.Contains(notes, "Job wipe: left out") {
			t.Errorf("the notes are:\n%s", notes)
		}
	}
}

func TestUnreadableHooksAreRefusedByName(t *testing.T) {
	_, err := fromText(Request{}, hookDoc("v1 Pod", "a", "pre-instal", "0")+hookDoc("v1 Pod", "b", "pre-install", "first"))
	wantError(t, err, `Pod a: "pre-instal" is no Helm hook`)
	wantError(t, err, "Pod b: helm.sh/hook-weight has to be an integer")
}
