// Lays a run's steps out in columns, each to the right of all that it waits for.

import type { GraphStep } from "./types";

export const box = { width: 184, height: 56 };
const gap = { x: 56, y: 18 };

export interface Placed extends GraphStep {
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  steps: Placed[];
  edges: { from: Placed; to: Placed; path: string }[];
}

function columnsOf(steps: GraphStep[]): GraphStep[][] {
  const named = new Map(steps.map((step) => [step.name, step]));
  const depths = new Map<string, number>();
  const depthOf = (name: string): number => {
    if (!depths.has(name)) {
      // A Workflow that is Stalled may have a cycle.
      depths.set(name, 0);
      depths.set(name, Math.max(-1, ...(named.get(name)?.dependsOn ?? []).map(depthOf)) + 1);
    }
    return depths.get(name) ?? 0;
  };
  const firstFinally = Math.max(-1, ...steps.filter((step) => !step.finally).map((step) => depthOf(step.name))) + 1;
  const columns: GraphStep[][] = [];
  for (const step of steps) {
    (columns[depthOf(step.name) + (step.finally ? firstFinally : 0)] ??= []).push(step);
  }
  return columns.filter(Boolean);
}

/** An edge that skips columns runs between two rows, so that it does not seem to end at a step in its way. */
function pathOf(from: Placed, to: Placed): string {
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x, to.y + box.height / 2];
  const bend = (x: number, yFrom: number, yTo: number): string => `C${x + gap.x / 2} ${yFrom} ${x + gap.x / 2} ${yTo} ${x + gap.x} ${yTo}`;
  if (x2 - x1 <= gap.x) {
    return `M${x1} ${y1}${bend(x1, y1, y2)}`;
  }
  const lane = Math.max(from.y, to.y) + box.height + gap.y / 2;
  return `M${x1} ${y1}${bend(x1, y1, lane)}H${x2 - gap.x}${bend(x2 - gap.x, lane, y2)}`;
}

export function layOut(steps: GraphStep[]): Layout {
  const columns = columnsOf(steps);
  const placed = new Map<string, Placed>();
  const sourcesOf = (step: GraphStep): Placed[] => (step.dependsOn ?? []).flatMap((name) => placed.get(name) ?? []);
  const pull = (step: GraphStep): number => sourcesOf(step).reduce((mean, source, _, all) => mean + source.y / all.length, 0);
  columns.forEach((column, i) => {
    column.sort((a, b) => pull(a) - pull(b));
    column.forEach((step, j) => placed.set(step.name, { ...step, x: i * (box.width + gap.x), y: j * (box.height + gap.y) }));
  });
  const all = [...placed.values()];
  return {
    width: Math.max(columns.length * (box.width + gap.x) - gap.x, 0),
    height: Math.max(0, ...columns.map((column) => column.length)) * (box.height + gap.y),
    steps: all,
    edges: all.flatMap((to) => sourcesOf(to).map((from) => ({ from, to, path: pathOf(from, to) }))),
  };
}
