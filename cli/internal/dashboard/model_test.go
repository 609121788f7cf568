package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/pkg/tunnel"
)

func expect[T any](t *testing.T, reason string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", reason, diff)
	}
}

func clustersOf(count int) map[client.ObjectKey]item {
	all := map[client.ObjectKey]item{}
	for i := range count {
		name := fmt.Sprint("c", i)
		all[client.ObjectKey{Name: name}] = &clusterItem{Cluster: overview.Cluster{Name: name}}
	}
	return all
}

// watching returns a model of the kind SpokeCluster, and a function that returns what a page gets next.
func watching(t *testing.T) (*model, func() update) {
	m := newModel("hub", "", 1)
	page, unsubscribe := m.subscribe()
	t.Cleanup(unsubscribe)
	return m, func() update { return m.nextUpdate(page) }
}

func TestAPageGetsEachChangedDocumentOnceAndNoOther(t *testing.T) {
	m, next := watching(t)
	m.replace(hubclient.KindSpokeCluster, clustersOf(1000))
	expect(t, "at first", 1000, len(next()["clusters"]))

	for nodes := range int32(100) {
		m.put(hubclient.KindSpokeCluster, client.ObjectKey{Name: "c1"}, &clusterItem{Cluster: overview.Cluster{Name: "c1", Nodes: nodes}})
	}
	changed := next()["clusters"]
	expect(t, "after a burst", 1, len(changed))
	expect(t, "it is the latest", true, strings.Contains(string(changed["c1"]), `"nodes":99`))

	m.replace(hubclient.KindSpokeCluster, clustersOf(999))
	changed = next()["clusters"]
	gone, told := changed["c999"]
	expect(t, "after a fresh list", 2, len(changed))
	expect(t, "what that lacks is removed", true, told && gone == nil)
	expect(t, "with nothing new", update{}, next())
}

func TestTheLinkTellsLoadingFromLostFromForbidden(t *testing.T) {
	m, next := watching(t)
	state := func(got update) (l link) {
		t.Helper()
		if err := json.Unmarshal(got["link"]["hub"], &l); err != nil {
			t.Fatal(err)
		}
		return l
	}
	expect(t, "before a list", true, state(next()).Loading)
	m.replace(hubclient.KindSpokeCluster, clustersOf(2))
	listed := state(next())
	expect(t, "after it, whatever the Assignments do", [2]bool{false, true}, [2]bool{listed.Loading, listed.LoadingShares})
	m.replace(hubclient.KindAssignment, nil)
	listed = state(next())
	expect(t, "after theirs", [2]bool{false, false}, [2]bool{listed.Loading, listed.LoadingShares})

	m.fail(hubclient.KindSpokeCluster, errors.New("no answer"))
	m.probed(false, nil)
	got := next()
	expect(t, "a probe does not mend a watch", "no answer", state(got).Lost)
	expect(t, "what was known stays", 0, len(got["clusters"]))

	m.fail(hubclient.KindSpokeCluster, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")))
	got = next()
	expect(t, "a right that is taken away", link{Server: "hub", Hidden: map[string]string{hubclient.KindSpokeCluster: "you may not list and watch them"}}, state(got))
	expect(t, "takes the objects with it", map[string]json.RawMessage{"c0": nil, "c1": nil}, got["clusters"])

	m.replace(hubclient.KindSpokeCluster, nil)
	m.probed(false, errors.New("quiet"))
	expect(t, "a watch does not mend a probe", link{Server: "hub", Lost: "quiet", Hidden: map[string]string{}}, state(next()))
}

func TestAFloodOfLogLinesLeavesTheLatestClippedAndEscaped(t *testing.T) {
	var buffer logBuffer
	for i := range 3 * maxLogLines {
		_ = buffer.add(tunnel.Line{Text: fmt.Sprint(i, "\t\x1b[2J")})
	}
	_ = buffer.add(tunnel.Line{Text: strings.Repeat("x", 2*maxLineBytes)})
	lines := buffer.take().Lines
	expect(t, "kept", maxLogLines, len(lines))
	expect(t, "escaped", "2999\t\\x1b[2J", lines[maxLogLines-2].Text)
	expect(t, "clipped", maxLineBytes, len(lines[maxLogLines-1].Text))
}

func TestALogKeepsItsColoursAndNoOtherControl(t *testing.T) {
	for line, want := range map[string]string{
		"\x1b[1;31mred\x1b[m\tplain":       "\x1b[1;31mred\x1b[m\tplain",
		"\x1b[32m\x1b[Kfound\x1b[4:3m":     "\x1b[32mfound",
		"\x1b]8;;http://x\a\x1b[0m\x1b[2A": `\x1b]8;;http://x\a` + "\x1b[0m" + `\x1b[2A`,
		"cut off \x1b[38;5":                `cut off \x1b[38;5`,
	} {
		expect(t, want, want, escapeButColours(line))
	}
}

func TestAWorkflowStandsInForARunOnlyWithTheSameSteps(t *testing.T) {
	spec := &v1alpha1.WorkflowSpec{Steps: []v1alpha1.Step{{Name: "a"}}, Finally: []v1alpha1.Step{{Name: "z"}}}
	same, _ := graphOf(spec, []v1alpha1.StepStatus{{Name: "a"}, {Name: "z"}})
	_, err := graphOf(spec, []v1alpha1.StepStatus{{Name: "b"}, {Name: "z"}})
	expect(t, "the same", []node{{Name: "a"}, {Name: "z", Finally: true}}, same.Steps)
	expect(t, "others", true, err != nil)
	young, err := graphOf(spec, nil)
	expect(t, "a run that has no steps yet will take the Workflow's", graph{Steps: same.Steps}, young)
	expect(t, "which is no error", nil, err)
}
