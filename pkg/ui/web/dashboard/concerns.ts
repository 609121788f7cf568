// What needs somebody's attention.

import { keyOf } from "./format";
import { clusterLink } from "./route";
import { clusterState, resourceState, runState, sessionState, type State, stateOf, workflowState } from "./states";
import { byName, fleet } from "./store";
import type { Cluster, Resource, ResourceID, Run, Session, Share, Workflow } from "./types";

/** Work that has made no progress for this long is stuck. It is a rollout's default progress deadline. */
export const stuckAfterMinutes = 10;

export const needs = ["failed", "approval", "stuck"] as const;
export type Need = (typeof needs)[number];

export interface Concern {
  need: Need;
  subject: ResourceID;
  href: string;
  state: State;
  /** The clusters on which it has failed or is stuck. It is empty if the cause lies with no cluster. */
  clusters: string[];
  since: string;
  message?: string;
}

function stuckSince(time: string): Need | undefined {
  return Date.now() - Date.parse(time) > stuckAfterMinutes * 60_000 ? "stuck" : undefined;
}

function ofCluster(cluster: Cluster): Concern | undefined {
  const { name, ready, since, message } = cluster;
  const href = clusterLink(name);
  return ready === "True" ? undefined : { need: "failed", subject: { kind: "SpokeCluster", name }, href, state: clusterState(cluster), clusters: [name], since, message };
}

function ofResource(resource: Resource): Concern | undefined {
  const { since, message, rollout } = resource;
  const [key, state] = [keyOf(resource), resourceState(resource)];
  const common = { subject: resource, href: `#/resources/${key}`, state, since, message };
  const where = (holds: (share: Share) => boolean | undefined): string[] => fleet.sharesOf(key).all.filter(holds).map((share) => share.name);
  const gate = rollout?.stages?.find((stage) => stage.phase === "AwaitingApproval");
  if (state.tone === "good") {
    return undefined;
  }
  if (state.tone === "bad") {
    return { ...common, need: "failed", clusters: where((share) => share.failed) };
  }
  if (gate && !resource.stale) {
    const waits = `Revision \`${rollout?.revision}\` waits to enter the stage ${gate.name}.`;
    return { ...common, need: "approval", state: stateOf("AwaitingApproval"), clusters: [], message: waits };
  }
  const unapproved = resource.holds?.find((hold) => hold.reason === "AwaitingApproval");
  if (unapproved && !resource.stale) {
    const waits = `Revision \`${unapproved.revision}\` waits for a holder of nave-approver.`;
    return { ...common, need: "approval", state: stateOf("AwaitingApproval"), clusters: unapproved.clusters, message: waits };
  }
  // A hold that has an end needs nobody.
  if (resource.verdict === "Held" && resource.holds?.every((hold) => hold.until)) {
    return undefined;
  }
  // A silent cluster has a row of its own, but only for a user who may see the clusters.
  const need = resource.verdict === "Unknown" && fleet.link.hidden["SpokeCluster"] ? "failed" : stuckSince(since);
  return need && { ...common, need, clusters: where((share) => share.ready !== "True") };
}

const workflowOf = (run: Run): string => `${run.namespace}/${run.workflow}`;

/** A failed run is a concern until a later run of its Workflow has failed or succeeded. A step may rightly run for hours. */
function ofRuns(runs: Run[]): (Concern | undefined)[] {
  const ended = runs.filter((run) => run.phase === "Failed" || run.phase === "Succeeded");
  const last = new Map(ended.sort((a, b) => Date.parse(a.created) - Date.parse(b.created)).map((run) => [workflowOf(run), run]));
  return runs.map((run) => {
    const { namespace, name, cluster, message, created, finishedAt } = run;
    const state = runState(run);
    const failed = state.tone === "bad" && (!finishedAt || last.get(workflowOf(run)) === run);
    const need = failed ? "failed" : !finishedAt && (run.silent || run.phase === "Queued") ? stuckSince(created) : undefined;
    const subject = { kind: "WorkflowRun", namespace, name };
    return need && { need, subject, href: `#/runs/${namespace}/${name}`, state, clusters: cluster ? [cluster] : [], since: finishedAt ?? created, message };
  });
}

function ofWorkflow(workflow: Workflow): Concern | undefined {
  const { namespace, name, since, message } = workflow;
  const need = workflow.stalled ? "failed" : workflow.ready ? undefined : stuckSince(since);
  const href = `#/runs?${new URLSearchParams({ filter: name })}`;
  return need && { need, subject: { kind: "Workflow", namespace, name }, href, state: workflowState(workflow), clusters: [], since, message };
}

function ofSession(session: Session): Concern | undefined {
  const { namespace, name, phase, cluster, since, message } = session;
  const need = phase === "Failed" ? "failed" : phase === "Pending" ? stuckSince(since) : undefined;
  const href = `#/pools?${new URLSearchParams({ filter: name })}`;
  return need && { need, subject: { kind: "Session", namespace, name }, href, state: sessionState(session), clusters: cluster ? [cluster] : [], since, message };
}

/** Failures come first, and among those the clusters, which may be the cause of the others. */
export function concerns(): Concern[] {
  const rank = ({ need, subject }: Concern): number => (subject.kind === "SpokeCluster" ? -1 : needs.indexOf(need));
  return [
    ...fleet.clusters.all.map(ofCluster),
    ...fleet.resources.all.map(ofResource),
    ...ofRuns(fleet.runs.all),
    ...fleet.workflows.all.map(ofWorkflow),
    ...fleet.sessions.all.map(ofSession),
  ]
    .filter((concern) => concern !== undefined)
    .sort((a, b) => rank(a) - rank(b) || byName(a.subject.name, b.subject.name));
}
