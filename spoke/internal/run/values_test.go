package run

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/assignment"
)

func describe(o *assignment.StepOutcome) string {
	if o == nil {
		return "goes on"
	}
	return fmt.Sprintf("%s %s%q", o.Phase, o.Message, o.Outputs)
}

func TestOutputs(t *testing.T) {
	for content, want := range map[string]string{
		"":                             "Succeeded map[]",
		"a=1\n\nb= $(x)='y'\na=2":      `Succeeded map["a":"2" "b":" $(x)='y'"]`,
		"\ufeffa=1\r\nb=\r\n":          `Succeeded map["a":"1" "b":""]`,
		"a<<END\nx=1\n\nEND\nb=2\n":    `Succeeded map["a":"x=1\n" "b":"2"]`,
		"a=1\nb<<END\nx\n":             "Failed the value that starts at line 2",
		"a=1\nhello\n":                 "Failed line 2",
		"a=\xff":                       "Failed its outputs are not text",
		"a=" + strings.Repeat("x", 62): "Failed its outputs must be under 64 bytes",
		"a=x-hunter2-y":                "Failed the output a holds a Secret's value",
		"a=aHVudGVyMgo=":               "Failed the output a holds a Secret's value",
	} {
		if got := describe(withoutSecrets(exited(0, content, 64), variants([]byte("hunter2\n")))); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: want %s, got %s", content, want, got)
		}
	}
}

func TestARunsOutputsAreBoundedAndAsDeclared(t *testing.T) {
	spec := runOf(assignment.Step{Name: "short", Outputs: []string{"a", "b"}}, assignment.Step{Name: "over", Outputs: []string{}})
	for i := range 70 {
		spec.Steps = append(spec.Steps, assignment.Step{Name: fmt.Sprint(i)})
	}
	g := newGraph(spec, assignment.RunNotes{}, epoch)
	for _, s := range g.steps {
		g.conclude(s, exited(0, "a="+strings.Repeat("x", 4000), assignment.MaxStepOutputs))
	}
	for name, want := range map[string]string{
		"short": "it did not write the output b", "over": "it wrote the output a, which is not declared in its outputs",
		"64": "", "65": "its outputs bring the total of the run's outputs over 256 KiB",
	} {
		if got := g.byName[name].Message; got != want {
			t.Errorf("%s: want %q, got %q", name, want, got)
		}
	}
}

func TestWhatAPodsStateMeans(t *testing.T) {
	end := func(name string, exit corev1.ContainerStateTerminated) corev1.ContainerStatus {
		exit.FinishedAt.Time = epoch
		return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: &exit}}
	}
	good := []corev1.ContainerStatus{end("a", corev1.ContainerStateTerminated{Message: "x=1"}), end("b", corev1.ContainerStateTerminated{Message: "y=2"})}
	killed := end("b", corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"})
	for _, c := range []struct {
		status  corev1.PodStatus
		deleted *metav1.Time
		want    string
	}{
		{corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{good[0], {Name: "b"}}}, nil, "goes on"},
		{corev1.PodStatus{ContainerStatuses: good}, nil, `Succeeded map["x":"1"]`},
		{corev1.PodStatus{ContainerStatuses: good}, new(metav1.NewTime(epoch.AddDate(0, 0, 1))), `Succeeded map["x":"1"]`},
		{corev1.PodStatus{ContainerStatuses: good}, new(metav1.NewTime(epoch)), "Failed its pod p was deleted"},
		{corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{good[0], killed}}, nil, "Failed container b exited with code 137 (OOMKilled)"},
		{corev1.PodStatus{Phase: corev1.PodFailed, InitContainerStatuses: []corev1.ContainerStatus{killed}}, nil, "Failed container b exited with code 137"},
		{corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "no disk"}, nil, "Failed Evicted: no disk"},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", DeletionTimestamp: c.deleted}, Status: c.status}
		pod.Spec.Containers = []corev1.Container{{Name: "a"}, {Name: "b"}}
		if got := describe(outcomeOf(pod, &pod.Spec)); !strings.HasPrefix(got, c.want) {
			t.Errorf("want %s, got %s", c.want, got)
		}
	}
}
