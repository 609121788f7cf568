import { matches } from "../filter";
import { span } from "../format";
import { useNow } from "../hooks";
import { Ago, Badge, Bar, Card, Due, Empty, Filter, Heading, Message, Words } from "../parts/basics";
import { List } from "../parts/paging";
import { isHidden, Name, scope, Withheld } from "../parts/scope";
import { setting } from "../route";
import { runState, stateOf, workflowState } from "../states";
import { fleet, isLive } from "../store";
import type { Run, Workflow } from "../types";
import { StartRun } from "./start";

/** The duration counts up only while the run is known to be running. */
export function Took({ of: { startedAt, finishedAt }, silent }: { of: { startedAt?: string; finishedAt?: string }; silent: boolean }) {
  const now = useNow();
  const known = startedAt && (finishedAt || (isLive() && !silent));
  return <>{known && span((finishedAt ? Date.parse(finishedAt) : now) - Date.parse(startedAt))}</>;
}

function runRow(run: Run) {
  const key = `${run.namespace}/${run.name}`;
  const steps = run.steps ?? [];
  const those = (phase: string): number => steps.filter((step) => step.phase === phase).length;
  return (
    <tr key={key} data-name={run.name}>
      <td><Name of={run} kind={run.workflow} href={`#/runs/${key}`} /></td>
      <td><Badge state={runState(run)} /></td>
      <td class="room">
        {those("Succeeded")} <span class="faint">of {steps.length} succeeded</span>
        <Bar portions={[["good", those("Succeeded")], ["bad", those("Failed")], [run.silent ? "unknown" : "busy", those("Running")]]} whole={steps.length} />
      </td>
      <td class="whole">{run.cluster}</td>
      <td class="whole"><Ago time={run.created} /></td>
      <td class="whole"><Took of={run} silent={run.silent} /></td>
      <Message text={run.message} />
    </tr>
  );
}

function workflowRow(workflow: Workflow) {
  const { namespace, name, lastRun, lastResult, nextRunAt } = workflow;
  return (
    <tr key={`${namespace}/${name}`} data-name={name}>
      <td><Name of={workflow} /></td>
      <td>
        <Badge state={workflowState(workflow)} />
        {!workflow.ready && <p class="cause"><Words text={workflow.message} /></p>}
      </td>
      <td>{workflow.running}</td>
      <td>{workflow.queued}</td>
      <td>{lastRun && lastResult && <><a href={`#/runs/${namespace}/${lastRun}`}>{lastRun}</a> <span class="faint">{lastResult.toLowerCase()}</span></>}</td>
      <td class="whole">{nextRunAt ? <Due time={nextRunAt} /> : <span class="faint">No schedule</span>}</td>
      <td><StartRun workflow={workflow} /></td>
    </tr>
  );
}

export function Runs() {
  const [filter, setFilter] = setting("filter");
  const runs = fleet.runs.all
    .filter((run) => matches(filter, [runState(run)], run.namespace, run.name, run.workflow, run.cluster))
    .sort((a, b) => Date.parse(b.created) - Date.parse(a.created));
  const workflows = fleet.workflows.all.filter((workflow) => matches(filter, [workflowState(workflow), stateOf(workflow.lastResult ?? "")], workflow.namespace, workflow.name));
  const first = fleet.workflows.all[0];
  return (
    <>
      <Heading title="Runs" about={`Workflows and their runs in ${scope()}, the newest first.`}>
        {fleet.runs.size + fleet.workflows.size > 0 && <Filter label="Filter by name or state" value={filter} set={setFilter} />}
      </Heading>
      <Withheld kinds={["Workflow", "WorkflowRun"]} />
      {fleet.runs.size > 0 ? (
        <Card id="runs">
          <List items={runs} noun="runs" size={15} filter={filter} headings={["Run", "State", "Steps", "Cluster", "Age", "Took", "Message"]} row={runRow} />
        </Card>
      ) : (
        !isHidden("WorkflowRun") && (
          <Empty icon="runs" title="No runs yet" command={first ? `nave run ${first.name} -n ${first.namespace}` : "kubectl apply -f config/samples/workflow.yaml"}>
            {first ? "Start one with Run below, and follow its steps and logs here." : "A Workflow is a graph of steps. Apply one, and follow its runs here."}
          </Empty>
        )
      )}
      {first && (
        <Card id="workflows" title="Workflows">
          <List items={workflows} noun="Workflows" size={10} filter={filter} headings={["Workflow", "State", "Running", "Queued", "Last run", "Next run", ""]} row={workflowRow} />
        </Card>
      )}
    </>
  );
}
