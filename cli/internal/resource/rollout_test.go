package resource

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/revision"
)

// appFrom reads an App whose newest revision is bb, with fields laid over it.
func appFrom(t *testing.T, fields string) kinds.Resource {
	t.Helper()
	const base = `
metadata: {generation: 2}
spec:
  rollout: {stages: [{name: canary}, {name: prod, requireApproval: true}]}
  components: [{name: web}, {name: migrate, type: Job}, {name: api, autoscaling: {maxReplicas: 3}}]
status: {observedGeneration: 2, revision: bb, goodRevision: aa}`
	kind, err := kinds.Named("app")
	if err != nil {
		t.Fatal(err)
	}
	resource := kind.New()
	for _, text := range []string{base, fields} {
		if err := yaml.UnmarshalStrict([]byte(text), resource.Object()); err != nil {
			t.Fatal(err)
		}
	}
	return resource
}

// expectChoice checks a result, or with a want that starts with "error: ", a part of the error.
func expectChoice(t *testing.T, reason, got string, err error, want string) {
	t.Helper()
	if part, refused := strings.CutPrefix(want, "error: "); refused {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %q and error %v, want an error with %q", reason, got, err, part)
		}
	} else if err != nil || got != want {
		t.Errorf("%s: got %q and error %v, want %q", reason, got, err, want)
	}
}

func TestStatusTrustsOnlyWhatAnswersTheLatestChange(t *testing.T) {
	const ready, stalled = `conditions: [{type: Ready, status: "True"}]`, `conditions: [{type: Stalled, status: "True"}]`
	for _, c := range []struct{ reason, app, want string }{
		{"ready", `status: {` + ready + `}`, "ready"},
		{"stalled", `status: {` + stalled + `}`, "stalled"},
		{"on its way", `status: {conditions: [{type: Ready, status: "False", message: pulling}]}`, "pulling"},
		{"ready with the old spec", `status: {observedGeneration: 1, ` + ready + `}`, "the hub has not seen generation 2"},
		{"stalled before the resume", `{metadata: {annotations: {nave.dev/resume: x}}, status: {` + stalled + `}}`, "the hub has not seen the resume"},
		{"ready before the undo", `{metadata: {annotations: {nave.dev/undo: bb/aa}}, status: {` + ready + `}}`, "the hub has not seen the undo"},
		{"ready with a spent undo", `{metadata: {annotations: {nave.dev/undo: bb/aa}}, status: {spent: [bb/aa], ` + ready + `}}`, "ready"},
	} {
		app := appFrom(t, c.app)
		progress := progressOf(app, unseenChange(app))
		got := progress.Waiting
		if progress.Ready {
			got = "ready"
		} else if progress.Stalled != nil {
			got = "stalled"
		}
		expectChoice(t, c.reason, got, nil, c.want)
	}
}

func TestApproveRefusesWhatMakesNoSense(t *testing.T) {
	for _, c := range []struct{ reason, app, stage, want string }{
		{"the stage that waits", `status: {rollout: {stages: [{name: prod, phase: AwaitingApproval}]}}`, "", "prod"},
		{"ahead of its turn", `{}`, "prod", "prod"},
		{"none waits", `{}`, "", "error: pass --stage with one of prod"},
		{"a stage with no gate", `{}`, "canary", "error: choose from prod"},
		{"no rollout", `spec: {rollout: null}`, "", "error: no stage of revision bb"},
		{"failed", `status: {failedRevision: bb}`, "prod", "error: has failed"},
		{"undone", `metadata: {annotations: {nave.dev/undo: bb/aa}}`, "prod", "error: was undone"},
		{"complete", `status: {goodRevision: bb}`, "prod", "error: through every stage"},
	} {
		got, err := stageToApprove(appFrom(t, c.app), c.stage)
		expectChoice(t, c.reason, got, err, c.want)
	}
}

func TestAnApprovalReplacesOnlyThoseThatNoLongerCount(t *testing.T) {
	status := appFrom(t, `status: {spent: [bb/prod/old]}`).Status()
	for list, want := range map[string]string{
		"":                             `^bb/prod/\w{8}$`,
		"aa/prod, bb/prod-eu":          `^bb/prod-eu,bb/prod/\w{8}$`,
		"bb/prod/old":                  `^bb/prod/\w{8}$`,
		"bb/prod/old,bb/prod,bb/other": `^bb/prod,bb/other$`,
	} {
		if got := withApproval(list, status, "prod", status.Revision+"/prod/"+nonce()); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%q became %q, want %s", list, got, want)
		}
	}
}

func TestUndoPrefersARevisionThatWasGood(t *testing.T) {
	history := []*revision.Revision{{Name: "bb", Number: 4}, {Name: "bad", Number: 3}, {Name: "aa", Number: 2}, {Name: "3", Number: 1}}
	for _, c := range []struct{ reason, app, asked, want string }{
		{"the newest is not good", `{}`, "", "aa"},
		{"the newest is good", `status: {goodRevision: bb, previousGoodRevision: aa}`, "", "aa"},
		{"no other was good", `status: {goodRevision: bb}`, "", "bad"},
		{"by number", `{}`, "2", "aa"},
		{"a name wins over a number", `{}`, "3", "3"},
		{"the newest", `{}`, "4", "error: is the newest"},
		{"not kept", `{}`, "zz", "error: no revision"},
	} {
		var got string
		to, err := undoTarget(appFrom(t, c.app).Status(), history, c.asked)
		if err == nil {
			got = to.Name
		}
		expectChoice(t, c.reason, got, err, c.want)
	}
	_, err := undoTarget(appFrom(t, `{}`).Status(), history[:1], "")
	expectChoice(t, "only one", "", err, "error: no earlier revision")
}

func TestRestartNeverRollsOutWhatWasUndone(t *testing.T) {
	long := strings.Repeat("x", 56)
	for _, c := range []struct{ reason, app, component, want string }{
		{"all", `{}`, "", "nave.dev/restart"},
		{"one", `{}`, "web", "nave.dev/restart.web"},
		{"a Job", `{}`, "migrate", "error: is a Job"},
		{"only Jobs", `spec: {components: [{name: j, type: Job}]}`, "", "error: only Jobs"},
		{"a long name", fmt.Sprintf(`spec: {components: [{name: %s}]}`, long), long, "error: too long"},
		{"rolled back", `status: {rollout: {phase: RolledBack}}`, "", "error: undone or rolled back"},
		{"undone", `metadata: {annotations: {nave.dev/undo: bb/aa}}`, "", "error: undone or rolled back"},
	} {
		got, err := Handle{}.restartKey(t.Context(), appFrom(t, c.app), c.component)
		expectChoice(t, c.reason, got, err, c.want)
	}
}

func TestHistoryMarksRevisionsAndCountsClusters(t *testing.T) {
	now := time.Now()
	app := appFrom(t, `status: {failedRevision: bb, summary: {clusters: 3}, clusters: [{revision: aa}, {revision: aa}]}`)
	history := historyOf(app, []*revision.Revision{{Name: "bb", Number: 2, Created: now}, {Name: "aa", Number: 1, Created: now.Add(-time.Hour)}}, now)
	var out strings.Builder
	err := history.Page().Print(&out)
	expectChoice(t, "the table", out.String(), err, ""+
		"NUMBER   REVISION   AGE   CLUSTERS   STATE\n"+
		"2        bb         0s    0          newest,failed\n"+
		"1        aa         60m   2          good\n"+
		"The counts leave out 1 cluster that the status does not list.\n")
}
