package kinds_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"nave.dev/nave/pkg/decide/kinds"
)

func repeat(count int, format string) string {
	each := make([]string, count)
	for i := range each {
		each[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(each, ", ")
}

func TestWhatMultipliesContentIsRefusedBeforeItsMemoryIsSpent(t *testing.T) {
	const container = "{name: main, image: a}"
	things := func(spec string) string {
		return "manifests: [" + repeat(1000, "{apiVersion: example.com/v1, kind: Thing, metadata: {name: t#}, spec: "+spec+"}") + "]"
	}
	doubling := "overrides: [{jsonPatch: [" + repeat(14, "{op: copy, from: /spec, path: /spec/c#}") + "]}]"
	// Each of these adds 1.5 MiB, which is within what one override may add.
	growing := func(pod string) string {
		return "overrides: [{jsonPatch: [{op: add, path: " + pod + "/containers/0/args, value: [" + strings.Repeat("x", 768<<10) + "]}]}, " +
			repeat(30, "{jsonPatch: ["+repeat(2, "{op: copy, from: "+pod+"/containers/0/args/0, path: "+pod+"/containers/0/args/-}")+"]}") + "]"
	}
	for name, tc := range map[string]struct{ kind, spec, reason, words string }{
		"copies in many objects": {"bundle", things("{a: "+strings.Repeat("x", 40)+"}") + ", " + doubling, kinds.ReasonInvalidOverride, "over 32 MiB"},
		"copies of small maps":   {"bundle", things("{}") + ", " + doubling, kinds.ReasonInvalidOverride, "too many values"},
		"a merge into many objects": {
			"bundle", things("{}") + ", overrides: [{merge: {spec: {a: " + strings.Repeat("x", 1<<20) + "}}}]", kinds.ReasonInvalidOverride, "over 32 MiB",
		},
		"an App's overrides in a row": {
			"app", "components: [{name: web, template: {spec: {containers: [" + container + "]}}}], " + growing("/components/0/template/spec"),
			kinds.ReasonInvalidOverride, "over 8 MiB",
		},
		"a pool's overrides in a row": {
			"workerpool", "maxWorkers: 1, template: {spec: {containers: [" + container + "]}}, " + growing("/template/spec"), kinds.ReasonInvalidOverride, "over 8 MiB",
		},
		"each config in each container": {
			"app", "components: [{name: web, configs: [" + repeat(32, "{name: c#, files: {a: b}, mountPath: /#"+strings.Repeat("x", 1000)+"}") +
				"], template: {spec: {containers: [" + repeat(5000, "{name: c#, image: a}") + "]}}}]",
			kinds.ReasonInvalidSpec, "over 32 MiB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := render(resource(t, tc.kind, "{"+tc.spec+"}"))
			wantProblem(t, err, tc.reason, tc.words)
			// The heap never gives its address space back, so this is the most that it has had. Unchecked, most cases take GiB.
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			if memory.HeapSys > 1<<30 {
				t.Errorf("the heap has grown to %d MiB", memory.HeapSys>>20)
			}
		})
	}
}
