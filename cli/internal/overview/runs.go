package overview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/text"
)

// Run is the state of one WorkflowRun.
type Run struct {
	Namespace string                `json:"namespace"`
	Name      string                `json:"name"`
	Workflow  string                `json:"workflow"`
	Phase     v1alpha1.RunPhase     `json:"phase"`
	Stalled   bool                  `json:"stalled"`
	Cluster   string                `json:"cluster,omitempty"`
	Message   string                `json:"message"`
	Steps     []v1alpha1.StepStatus `json:"steps,omitempty"`
}

// RunOf sums up a run.
func RunOf(run *v1alpha1.WorkflowRun) Run {
	status := run.Status
	return Run{
		Namespace: run.Namespace, Name: run.Name, Workflow: run.Spec.WorkflowName, Phase: cmp.Or(status.Phase, v1alpha1.RunQueued),
		Stalled: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled),
		Cluster: status.Cluster, Message: messageOf(status.Conditions), Steps: status.Steps,
	}
}

func messageOf(conditions []metav1.Condition) string {
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Message
	}
	return "the hub has not seen it yet"
}

// phaseText colours a run's phase or a step's, which have the same words.
func phaseText[T ~string](phase T) page.Text {
	tones := map[string]page.Tone{"Succeeded": page.Good, "Failed": page.Bad, "Running": page.Warning, "Pending": page.Faint, "Skipped": page.Faint}
	return tones[string(phase)].Of(string(phase))
}

// Page lays the run out. The run's phase comes last, where it does not scroll away.
func (r Run) Page() *page.Page {
	p := &page.Page{}
	page.Table(p, r.Steps, []string{"STEP", "PHASE", "ATTEMPTS", "TOOK", "RESULT"}, func(step v1alpha1.StepStatus) page.Row {
		attempts := page.Plain.F("%d", step.Attempts).If(step.Attempts > 0)
		var took page.Text
		if step.StartedAt != nil && step.FinishedAt != nil {
			took = page.Plain.Of(step.FinishedAt.Sub(step.StartedAt.Time).String())
		}
		var outputs []string
		for _, name := range slices.Sorted(maps.Keys(step.Outputs)) {
			outputs = append(outputs, name+"="+text.Clip(step.Outputs[name], 40))
		}
		return page.Row{page.Strong.Of(step.Name), phaseText(step.Phase), attempts, took, page.Plain.Of(cmp.Or(step.Message, text.List(outputs, 3)))}
	})
	for _, step := range r.Steps {
		if step.Log != "" {
			p.Gap()
			p.Line(page.Faint.F("The log of %s ends with:", step.Name))
		}
		for line := range strings.Lines(step.Log) {
			p.Line(page.Plain.Of("  " + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
	}
	p.Gap()
	p.Line(page.Strong.Of("workflowrun/"+r.Name+" "), phaseText(r.Phase), page.Plain.Of(prefixed(": ", r.Message)))
	return p
}

// Workflow is the state of one Workflow.
type Workflow struct {
	Namespace  string            `json:"namespace"`
	Name       string            `json:"name"`
	Ready      bool              `json:"ready"`
	Stalled    bool              `json:"stalled"`
	Message    string            `json:"message"`
	Running    int32             `json:"running"`
	Queued     int32             `json:"queued"`
	LastRun    string            `json:"lastRun,omitempty"`
	LastResult v1alpha1.RunPhase `json:"lastResult,omitempty"`
}

// WorkflowOf sums up a Workflow.
func WorkflowOf(workflow *v1alpha1.Workflow) Workflow {
	status := workflow.Status
	return Workflow{
		Namespace: workflow.Namespace, Name: workflow.Name, Ready: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady),
		Message: messageOf(status.Conditions), Running: status.Running, Queued: status.Queued, LastRun: status.LastRun, LastResult: status.LastResult,
		Stalled: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled),
	}
}

// Page lays the Workflow out.
func (w Workflow) Page() *page.Page {
	p := &page.Page{}
	writeWorkflows(p, []Workflow{w}, false)
	return p
}

func writeWorkflows(p *page.Page, workflows []Workflow, namespaces bool) {
	page.Table(p, workflows, []string{"NAMESPACE", "WORKFLOW", "STATUS", "RUNNING", "QUEUED", "LAST RUN", "RESULT", "MESSAGE"}, func(w Workflow) page.Row {
		namespace := page.Plain.Of(w.Namespace).If(namespaces)
		state := page.Good.Of("Ready")
		if w.Stalled {
			state = page.Bad.Of(string(Stalled))
		} else if !w.Ready {
			state = page.Bad.Of("NotReady")
		}
		return page.Row{
			namespace, page.Strong.Of(w.Name), state, page.Plain.F("%d", w.Running), page.Plain.F("%d", w.Queued),
			page.Plain.Of(w.LastRun), phaseText(w.LastResult), page.Plain.Of(w.Message),
		}
	})
}
