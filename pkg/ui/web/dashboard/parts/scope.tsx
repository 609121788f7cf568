// The pieces that say what the user may see of the fleet, and what not.

import { keyOf } from "../format";
import { fleet } from "../store";
import type { Resource } from "../types";
import { Empty, Notice, Words } from "./basics";

export const resourceKinds = ["App", "Bundle", "ClusterBundle", "WorkerPool", "Monitor"];

export function isHidden(kind: string): boolean {
  return fleet.link.hidden[kind] !== undefined;
}

/** Says which of the kinds are not shown, and why. */
export function Withheld({ kinds }: { kinds: string[] }) {
  const reasons = new Set(kinds.flatMap((kind) => fleet.link.hidden[kind] ?? []));
  const named = (reason: string): string => kinds.filter((kind) => fleet.link.hidden[kind] === reason).join("s, ") + "s";
  const refusedEverywhere = !fleet.link.namespace && kinds.some((kind) => isHidden(kind) && kind !== "SpokeCluster");
  return reasons.size === 0 ? null : (
    <Notice icon="lock">
      {[...reasons].map((reason) => `Not shown, since ${reason}: ${named(reason)}. `)}
      {refusedEverywhere && <Words text="With rights in one namespace, press `n` to choose it." />}
    </Notice>
  );
}

export function scope(): string {
  return fleet.link.namespace ? `the namespace ${fleet.link.namespace}` : "all namespaces";
}

/** A name that leads somewhere, with its namespace where several are shown. */
export function Name({ of, href, kind }: { of: { name: string; namespace?: string }; href?: string; kind?: string }) {
  const detail = [kind, !fleet.link.namespace && of.namespace].filter(Boolean).join(" · ");
  return (
    <div class="name" title={of.name}>
      {href ? (
        <a href={href} data-stop>
          {of.name}
        </a>
      ) : (
        <strong>{of.name}</strong>
      )}
      {detail && <small>{detail}</small>}
    </div>
  );
}

export function Missing({ kind, id, view }: { kind: string; id: string; view: string }) {
  return (
    <>
      <Withheld kinds={[kind]} />
      <Empty icon="search" title={`${id} is not here`}>
        It has been deleted, or is not among what you may see in {scope()}. <a href={`#/${view}`}>Show the {view}</a>.
      </Empty>
    </>
  );
}

/** How many of a resource's clusters the page does not know by name. */
export function unlisted(resource: Resource): number {
  return Math.max(resource.summary.clusters - fleet.sharesOf(keyOf(resource)).size, 0);
}

export function Unlisted() {
  if (fleet.link.loadingShares) {
    return <Notice tone="wait">A status lists 50 clusters, the unhealthy first. The others are still being read.</Notice>;
  }
  return !(isHidden("Assignment") || isHidden("SpokeCluster")) ? null : (
    <Notice icon="lock">
      A status lists 50 clusters, the unhealthy first. The others are counted but not listed, since that needs the right to list and watch Assignments and
      SpokeClusters.
    </Notice>
  );
}
