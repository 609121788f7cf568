// A share's objects in the order of their tree, and the one that is most likely the cause of a failure.

import { type State, stateOf, urgency } from "./states";
import { byName } from "./store";
import type { ObjectRef, TreeObject } from "./types";

export interface Branch {
  key: string;
  object: TreeObject;
  state: State;
  depth: number;
}

export function refKey({ group, kind, namespace, name }: ObjectRef): string {
  return [group ? `${kind}.${group}` : kind, namespace, name].filter(Boolean).join("/");
}

function objectState({ health, pod }: TreeObject): State {
  const state = stateOf(health);
  return pod ? { ...state, word: pod.status.replace(/^Running$/, state.tone === "good" ? "Running" : "Not ready") } : state;
}

/** Depth first. Among siblings, the one with the worst object below it comes first. */
export function branchesOf(objects: TreeObject[]): Branch[] {
  const children = Map.groupBy(objects, ({ owner }) => (owner ? refKey(owner) : ""));
  const below = (owner: string, depth: number): Branch[] =>
    (children.get(owner) ?? [])
      .map((object) => [{ key: refKey(object), object, state: objectState(object), depth }, ...below(refKey(object), depth + 1)])
      .map((limb) => ({ limb, worst: Math.min(...limb.map(({ state }) => urgency(state))), name: limb[0]?.key ?? "" }))
      .sort((a, b) => a.worst - b.worst || byName(a.name, b.name))
      .flatMap(({ limb }) => limb);
  return below("", 1);
}

/** The deepest of the worst objects, since a failure shows in each owner too. Nothing is suspect in a healthy tree. */
export function suspectOf(branches: Branch[]): Branch | undefined {
  const troubled = branches.filter(({ state }) => state.tone !== "good" && state.tone !== "plain");
  const [worst] = troubled.toSorted((a, b) => urgency(a.state) - urgency(b.state) || b.depth - a.depth);
  // A pod that waits for its volume does not know why that is not there.
  const volume = worst?.object.message?.includes("PersistentVolumeClaim") ? troubled.find(({ object }) => object.kind === "PersistentVolumeClaim") : undefined;
  return volume ?? worst;
}

/** What the tree's pager calls its rows. */
export const treeNoun = "objects";
