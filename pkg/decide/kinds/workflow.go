package kinds

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/healthrule"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/quantity"
	"nave.dev/nave/pkg/schedule"
	"nave.dev/nave/pkg/text"
)

// reasonInvalidParameters means that a run's parameters do not fit its Workflow.
const reasonInvalidParameters = "InvalidParameters"

// maxParameter is far below the 128 KiB that Linux allows one environment variable.
const maxParameter = 16 << 10

// DecodeWorkflow reads a Workflow. If its spec does not fit Go's types, it returns the Workflow without that, and a Problem.
func DecodeWorkflow(object *unstructured.Unstructured) (*v1alpha1.Workflow, *Problem) {
	workflow := &v1alpha1.Workflow{}
	err := quantity.Convert(object.Object, workflow)
	if err == nil {
		return workflow, nil
	}
	bare, workflow := object.DeepCopy(), &v1alpha1.Workflow{}
	delete(bare.Object, "spec")
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(bare.Object, workflow)
	// Its history must not be cut to the default meanwhile.
	workflow.Spec.HistoryLimit = new(int32(math.MaxInt32))
	return workflow, problemf(ReasonInvalidSpec, "the Workflow's spec cannot be read: %v", err)
}

// CheckWorkflow returns the Problem that keeps any run of a Workflow from starting, or nil.
func CheckWorkflow(spec *v1alpha1.WorkflowSpec) error {
	if count := len(spec.Steps) + len(spec.Finally); count > assignment.MaxSteps {
		return problemf(ReasonInvalidSpec, "steps and finally have %d steps, over the limit of %d", count, assignment.MaxSteps)
	}
	g := graph{spec: spec, steps: map[string]*v1alpha1.Step{}, finally: map[string]bool{}, before: map[string]map[string]bool{}}
	all := slices.Concat(spec.Steps, spec.Finally)
	for i, step := range all {
		if g.steps[step.Name] != nil {
			return problemf(ReasonInvalidSpec, "step %s is in both steps and finally", step.Name)
		}
		g.steps[step.Name], g.finally[step.Name] = &all[i], i >= len(spec.Steps)
	}
	for i := range all {
		if err := g.walk(all[i].Name, nil); err != nil {
			return err
		}
		if err := errors.Join(g.checkInputs(&all[i]), checkPod(&all[i])); err != nil {
			return problemf(ReasonInvalidSpec, "step %s: %s", all[i].Name, strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	if spec.Workspace != nil && spec.Workspace.Size.Sign() <= 0 {
		return problemf(ReasonInvalidSpec, "workspace.size must be more than zero")
	}
	return checkSettings(spec, spec.RunSettings)
}

type graph struct {
	spec    *v1alpha1.WorkflowSpec
	steps   map[string]*v1alpha1.Step
	finally map[string]bool
	// before holds all that a step depends on, directly or not, once it has been walked.
	before map[string]map[string]bool
}

func (g graph) walk(name string, path []string) error {
	if g.before[name] != nil {
		return nil
	}
	if err := checkCycle(path, name); err != nil {
		return err
	}
	before := map[string]bool{}
	for _, dependency := range g.steps[name].DependsOn {
		if g.steps[dependency] == nil || g.finally[dependency] != g.finally[name] {
			return problemf(ReasonInvalidSpec, "step %s depends on %q, which is no step of the same list", name, dependency)
		}
		if err := g.walk(dependency, append(path, name)); err != nil {
			return err
		}
		if !before[dependency] {
			before[dependency] = true
			maps.Copy(before, g.before[dependency])
		}
	}
	g.before[name] = before
	return nil
}

func (g graph) checkInputs(step *v1alpha1.Step) error {
	for _, input := range step.Inputs {
		switch source := g.steps[input.Step]; {
		case input.Env == assignment.EnvOutputs || input.Env == assignment.EnvResult:
			return fmt.Errorf("nave sets %s", input.Env)
		case input.Parameter != "" && !declares(g.spec, input.Parameter):
			return fmt.Errorf("input %s: there is no parameter %q", input.Env, input.Parameter)
		case input.Parameter != "":
		case source == nil:
			return fmt.Errorf("input %s: there is no step %q", input.Env, input.Step)
		case !g.before[step.Name][input.Step] && (!g.finally[step.Name] || g.finally[input.Step]):
			return fmt.Errorf("input %s: add %s to dependsOn, or its output may not be there yet", input.Env, input.Step)
		case source.Outputs != nil && !slices.Contains(source.Outputs, input.Output):
			return fmt.Errorf("input %s: step %s has no output %q", input.Env, input.Step, input.Output)
		}
	}
	return nil
}

func declares(spec *v1alpha1.WorkflowSpec, parameter string) bool {
	return slices.ContainsFunc(spec.Parameters, func(p v1alpha1.Parameter) bool { return p.Name == parameter })
}

func checkPod(step *v1alpha1.Step) error {
	template := templateOf(step)
	if template == nil {
		return nil
	}
	if policy := template.Spec.RestartPolicy; policy != "" && policy != corev1.RestartPolicyNever {
		return errors.New("a step is retried, never restarted: leave template.spec.restartPolicy out, and set retries")
	}
	for _, container := range podspec.Containers(&template.Spec) {
		// The kubelet would put the value in the place of such a reference, and a shell would then run it.
		command := strings.ReplaceAll(strings.Join(slices.Concat(container.Command, container.Args), " "), "$$", "")
		for _, input := range step.Inputs {
			if strings.Contains(command, "$("+input.Env+")") {
				return fmt.Errorf(`$(%s) would put an input into the command; read it from the environment, as "$%[1]s" in a shell`, input.Env)
			}
		}
	}
	return validateContainers(&template.Spec)
}

// checkSettings finds what a run's settings ask of steps that cannot give it.
func checkSettings(spec *v1alpha1.WorkflowSpec, settings v1alpha1.RunSettings) error {
	if spec.Workspace != nil && settings.Failover != nil {
		return problemf(ReasonInvalidSpec, "failover cannot take the workspace to another cluster; leave one out")
	}
	for _, step := range slices.Concat(spec.Steps, spec.Finally) {
		switch {
		case step.PoolName != "" && spec.Workspace != nil:
			return problemf(ReasonInvalidSpec, "step %s has a poolName, so it cannot have the workspace: its pod is running already", step.Name)
		case step.PoolName != "" && settings.ServiceAccountName != "":
			return problemf(ReasonInvalidSpec, "step %s has a poolName, so it cannot have the serviceAccountName: its pod is running already", step.Name)
		}
	}
	return nil
}

// CheckTriggers returns the Problem of a Workflow's schedule or webhook, or nil.
func CheckTriggers(spec *v1alpha1.WorkflowSpec) error {
	if s := spec.Schedule; s != nil {
		if _, err := schedule.Parse(s.Cron, s.TimeZone); err != nil {
			return problemf(ReasonInvalidSpec, "schedule.%v", err)
		}
		if _, err := Parameters(spec, nil); err != nil {
			return problemf(ReasonInvalidSpec, "schedule: %v", err)
		}
	}
	if spec.Webhook == nil {
		return nil
	}
	mapped := map[string]string{}
	for i, field := range spec.Webhook.Parameters {
		if _, err := healthrule.ParsePath(field.JSONPath); err != nil {
			return problemf(ReasonInvalidSpec, "webhook.parameters[%d].jsonPath: %v", i, err)
		}
		mapped[field.Name] = ""
	}
	if _, err := Parameters(spec, mapped); err != nil {
		return problemf(ReasonInvalidSpec, "webhook.parameters: %v", err)
	}
	return nil
}

// Parameters returns the value of each of a Workflow's parameters, for a run that is given some.
func Parameters(spec *v1alpha1.WorkflowSpec, given map[string]string) (map[string]string, error) {
	var known []string
	for _, parameter := range spec.Parameters {
		known = append(known, parameter.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return nil, problemf(reasonInvalidParameters, "there is no parameter %q; the Workflow has [%s]", text.Clip(name, 63), text.List(known, 10))
		}
	}
	values := map[string]string{}
	for _, parameter := range spec.Parameters {
		value, isGiven := given[parameter.Name]
		switch {
		case !isGiven && parameter.Default == nil:
			return nil, problemf(reasonInvalidParameters, "the parameter %s has no default, and needs a value", parameter.Name)
		case !isGiven:
			value = *parameter.Default
		}
		if len(value) > maxParameter || strings.ContainsRune(value, 0) {
			return nil, problemf(reasonInvalidParameters, "the parameter %s must be text of at most %d KiB, with no NUL", parameter.Name, maxParameter>>10)
		}
		values[parameter.Name] = value
	}
	return values, nil
}
