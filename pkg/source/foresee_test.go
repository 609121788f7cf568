package source_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"nave.dev/nave/hack/origin"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/source"
)

// installed is a cluster, and what the hub keeps for it. Its charts look up the Secret db, which is their last object.
type installed struct {
	secret json.RawMessage
	madeUp map[string]json.RawMessage
}

const lookUpDB = `{{ $old := lookup "v1" "Secret" .Release.Namespace "db" }}{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {`

func (c *installed) render(t *testing.T, files origin.Files) source.Output {
	t.Helper()
	answer := assignment.Answer{Lookup: assignment.Lookup{APIVersion: "v1", Kind: "Secret", Namespace: "team", Name: "db"}, Found: c.secret}
	output := render(t, archiveOf(files), source.Job{Inputs: assignment.ChartInputs{Answers: []assignment.Answer{answer}, MadeUp: c.madeUp}})
	maps.Copy(c.madeUp, output.MadeUp)
	return output
}

func (c *installed) apply(t *testing.T, files origin.Files) source.Output {
	t.Helper()
	output := c.render(t, files)
	lines := bytes.Split(bytes.TrimSpace(linesOf(t, output)), []byte("\n"))
	c.secret = lines[len(lines)-1]
	return output
}

// ifAbsent makes a key's value only if the cluster lacks it, and always does so each time.
func ifAbsent(key string) string {
	return key + `: {{ with dig "data" "` + key + `" "" $old }}{{ . }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }},`
}

func always(key string) string {
	return key + ": {{ randAlphaNum 20 | b64enc }},"
}

func secretOf(keys ...string) origin.Files {
	return origin.Files{"templates/db.yaml": lookUpDB + strings.Join(keys, " ") + "}}"}
}

func TestAChartRendersTheSameBeforeAndAfterTheClusterHasItsObjects(t *testing.T) {
	t.Parallel()
	for _, keys := range [][]string{{ifAbsent("a")}, {ifAbsent("a"), always("b")}, {always("a"), ifAbsent("b"), ifAbsent("c")}} {
		files := secretOf(append(keys, `user: {{ b64enc "postgres" }}`)...)
		files["templates/client.yaml"] = holding("client", `"postgres"`)
		cluster := installed{madeUp: map[string]json.RawMessage{}}
		first := linesOf(t, cluster.render(t, files))
		for _, when := range []string{"before the first has been applied", "afterwards", "once more"} {
			if again := linesOf(t, cluster.apply(t, files)); !bytes.Equal(first, again) {
				t.Errorf("with %v, the first rendering is\n%s\nand %s\n%s", keys, first, when, again)
			}
		}
	}
}

func TestAKeyThatIsAddedLaterGetsNoOtherKeysPassword(t *testing.T) {
	t.Parallel()
	cluster, keys, owners := installed{madeUp: map[string]json.RawMessage{}}, []string(nil), map[string]string{}
	for _, key := range []string{"admin", "replica", "metrics"} {
		keys = append(keys, ifAbsent(key))
		value := valueOf(t, cluster.apply(t, secretOf(keys...)), key)
		if owners[value] != "" {
			t.Errorf("%s has the password of %s", key, owners[value])
		}
		owners[value] = key
	}
}
