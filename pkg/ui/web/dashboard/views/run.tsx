// One run, as a graph of its steps with the log of the chosen one.

import { useMemo } from "preact/hooks";
import { count, sentence } from "../format";
import { useAnswer, useOverdue } from "../hooks";
import { box, layOut } from "../layout";
import { Badge, Card, Heading, Notice, Words } from "../parts/basics";
import { Icon } from "../parts/icon";
import { Missing } from "../parts/scope";
import { setting } from "../route";
import { runState, type State, stateOf } from "../states";
import { fleet } from "../store";
import type { GraphStep, Run, Step } from "../types";
import { Log } from "./log";
import { Took } from "./runs";

const pending = (name: string): Step => ({ name, phase: "Pending", attempts: 0 });

function stepState(step: Step, run: Run): State {
  return stateOf(run.silent && !step.finishedAt ? "Unknown" : step.phase);
}

function Graph({ run, graph, chosen, choose }: { run: Run; graph?: GraphStep[]; chosen: string; choose: (name: string) => void }) {
  const steps = new Map(run.steps?.map((step) => [step.name, step]));
  const layout = useMemo(() => layOut(graph ?? [...steps.keys()].map((name) => ({ name }))), [graph, steps.size]);
  return (
    <div class="canvas">
      <div class="graph" style={{ width: `${layout.width}px`, height: `${layout.height}px` }}>
        <svg width={layout.width} height={layout.height} aria-hidden="true">
          {layout.edges.map(({ from, to, path }) => (
            <path d={`${path}m-6 -4l5 4l-5 4`} data-from={from.name} data-to={to.name} data-near={chosen === from.name || chosen === to.name} />
          ))}
        </svg>
        {layout.steps.map(({ name, x, y, dependsOn, optional, finally: last }) => {
          const step = steps.get(name) ?? pending(name);
          const state = stepState(step, run);
          const style = { left: `${x}px`, top: `${y}px`, width: `${box.width}px`, height: `${box.height}px` };
          const title = dependsOn ? `${name}, after ${dependsOn.join(", ")}` : name;
          return (
            <button key={name} class="step" style={style} title={title} data-name={name} data-stop aria-pressed={name === chosen} onClick={() => choose(name)}>
              <span class="cell" data-tone={state.tone}><Icon name={state.tone} /></span>
              <span class="name">
                <strong>{name}</strong>
                <small>{[state.word, optional && "optional", last && "finally"].filter(Boolean).join(" · ")}</small>
              </span>
            </button>
          );
        })}
      </div>
    </div>
  );
}

function StepDetails({ run, step }: { run: Run; step: Step }) {
  const facts = (
    <>
      {step.attempts > 1 && <span class="faint">{count(step.attempts, "attempt")}</span>}
      <span class="faint"><Took of={step} silent={run.silent} /></span>
      <Badge state={stepState(step, run)} />
    </>
  );
  return (
    <Card id="step" title={<>Step <code>{step.name}</code></>} tools={facts}>
      {step.message && <p class="lead"><Words text={sentence(step.message)} /></p>}
      {step.outputs && (
        <dl class="outputs">
          {Object.entries(step.outputs).map(([name, value]) => (
            <div key={name}>
              <dt>Output <code>{name}</code></dt>
              <dd class="mono">{value}</dd>
            </div>
          ))}
        </dl>
      )}
      {step.attempts > 0 ? (
        <Log
          key={`${step.name} ${run.cluster}`}
          source={{ kind: "WorkflowRun", namespace: run.namespace, name: run.name, component: step.name }}
          label={step.name}
          command={`nave logs workflowrun/${run.name} -n ${run.namespace} --step ${step.name}`}
          kept={step.log}
        />
      ) : (
        <p class="nothing">This step has not run, so it has no log.</p>
      )}
    </Card>
  );
}

function Details({ run }: { run: Run }) {
  const [chosen, choose] = setting("step");
  const { value, error } = useAnswer("graph", { namespace: run.namespace, name: run.name }, [run.steps?.length]);
  const steps = run.steps ?? value?.steps.map(({ name }) => pending(name)) ?? [];
  const inPhase = (phase: string): Step | undefined => steps.find((each) => each.phase === phase);
  const step = steps.find((each) => each.name === chosen) ?? steps.find((each) => each.log) ?? inPhase("Running") ?? inPhase("Failed") ?? steps[0];
  const state = runState(run);
  const about = [`Run of ${run.workflow} in ${run.namespace}`, run.cluster && `on ${run.cluster}`].filter(Boolean).join(" · ");
  return (
    <>
      <Heading title={run.name} state={state} back={["runs", "Runs"]} about={about} />
      {["bad", "unknown", "wait"].includes(state.tone) && <Notice tone={state.tone}><Words text={run.message} /></Notice>}
      {step && (
        <>
          <Card id="graph" title="Steps" tools={<span class="faint"><Took of={run} silent={run.silent} /></span>}>
            {(value ?? error) && <Graph run={run} graph={value?.steps} chosen={step.name} choose={choose} />}
            {(value?.note ?? error) && <Notice>{value?.note ?? `The dependencies between the steps are not shown: ${error}`}</Notice>}
          </Card>
          <StepDetails run={run} step={step} />
        </>
      )}
    </>
  );
}

export function RunView({ id }: { id: string }) {
  const run = fleet.runs.get(id);
  const overdue = useOverdue();
  if (run) {
    return <Details key={run.uid} run={run} />;
  }
  return overdue ? <Missing kind="WorkflowRun" id={id} view="runs" /> : <p class="nothing">Looking for the run…</p>;
}
