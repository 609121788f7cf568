// What each state is called, and how it looks.

import type { Cluster, Readiness, Resource, Run, Session, Share, Stage, Workflow } from "./types";

export type Tone = "good" | "busy" | "wait" | "bad" | "unknown" | "plain";

export interface State {
  tone: Tone;
  word: string;
}

const tones: Partial<Record<string, Tone>> = {
  Ready: "good",
  Healthy: "good",
  Complete: "good",
  Succeeded: "good",
  Active: "good",
  Progressing: "busy",
  Updating: "busy",
  Soaking: "busy",
  Running: "busy",
  Deleting: "busy",
  AwaitingApproval: "wait",
  Paused: "wait",
  Held: "wait",
  Frozen: "wait",
  OutsideWindow: "wait",
  QuotaExceeded: "wait",
  Undone: "wait",
  Queued: "wait",
  NotReady: "bad",
  Degraded: "bad",
  Stalled: "bad",
  Failed: "bad",
  RolledBack: "bad",
  Unknown: "unknown",
};

/** The state that a phase or a verdict of the API names. */
export function stateOf(phase: string): State {
  return { tone: tones[phase] ?? "plain", word: phase.replace(/(?<=.)[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`) };
}

export function readiness(ready: Readiness): State {
  return stateOf({ True: "Ready", False: "NotReady", Unknown: "Unknown" }[ready]);
}

/** Says until when a cluster is frozen, and why, while it is. */
export function freezeOf({ hold }: Cluster): string | undefined {
  return hold?.reason === "Frozen" && (!hold.until || Date.parse(hold.until) > Date.now()) ? `the cluster ${hold.message}` : undefined;
}

export function clusterState(cluster: Cluster): State {
  const { leaving, fenced, draining, cordoned } = cluster;
  const barred = (leaving && "Leaving") || (fenced && "Fenced") || (draining && "Draining") || (cordoned && "Cordoned") || (freezeOf(cluster) && "Frozen");
  const state = readiness(cluster.ready);
  if (!barred) {
    return state;
  }
  return cluster.ready === "True" ? { tone: "wait", word: barred } : { ...state, word: `${state.word}, ${barred.toLowerCase()}` };
}

export function resourceState(resource: Resource): State {
  if (resource.stale) {
    return { tone: "unknown", word: `${resource.verdict} (stale)` };
  }
  const gated = resource.verdict === "Progressing" && resource.rollout?.stages?.some((stage) => stage.phase === "AwaitingApproval");
  return stateOf(gated ? "AwaitingApproval" : resource.verdict === "Held" ? (resource.reason ?? "Held") : resource.verdict);
}

/** A stage that has clusters left to update goes no further while the rollout is paused. */
export function stageState(stage: Stage, { rollout }: Resource): State {
  return stateOf(rollout?.phase === "Paused" && stage.phase === "Updating" && stage.updated < stage.clusters ? "Paused" : stage.phase);
}

export function runState(run: Run): State {
  return stateOf(run.silent ? "Unknown" : run.stalled && !run.finishedAt ? "Stalled" : run.phase);
}

export function workflowState(workflow: Workflow): State {
  return stateOf(workflow.stalled ? "Stalled" : workflow.ready ? "Ready" : "NotReady");
}

export function sessionState(session: Session): State {
  return stateOf(session.silent ? "Unknown" : session.phase);
}

export const earlierRevision: State = { tone: "wait", word: "Earlier revision" };

export function shareState(share: Share, resource: Resource): State {
  if (share.ready === "True") {
    return share.revision === resource.revision ? stateOf("Ready") : earlierRevision;
  }
  const held = !share.revision && resource.holds?.find((hold) => hold.clusters.includes(share.name))?.reason;
  return stateOf(share.ready === "Unknown" ? "Unknown" : share.failed ? "Failed" : held || "Progressing");
}

/** Nobody knows how many replicas are ready on a silent cluster. */
export function replicasOf(share: Share): string {
  return share.replicas === 0 ? "" : `${share.ready === "Unknown" ? "?" : share.readyReplicas}/${share.replicas}`;
}

/** Sorts what needs attention first. */
export function urgency({ tone }: State): number {
  return ["bad", "unknown", "busy", "wait", "good", "plain"].indexOf(tone);
}
