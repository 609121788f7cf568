// Resources against clusters.

import { useState } from "preact/hooks";
import { matches } from "../filter";
import { count, keyOf, labelsOf, number, withLocalTimes } from "../format";
import { onGridKey } from "../keys";
import { Badge, Card, Empty, Filter, Heading, Words } from "../parts/basics";
import { Icon } from "../parts/icon";
import { paged } from "../parts/paging";
import { isHidden, Name, resourceKinds, scope, Unlisted, unlisted, Withheld } from "../parts/scope";
import { clusterLink, setting, shareLink } from "../route";
import { clusterState, earlierRevision, replicasOf, resourceState, shareState, type State, stateOf, urgency } from "../states";
import { byName, fleet } from "../store";
import type { Resource, Share } from "../types";

const legend: State[] = [stateOf("Ready"), stateOf("Progressing"), earlierRevision, stateOf("Failed"), stateOf("Unknown")];

/** How many columns fit beside the resources' names, as wide cells and as small squares. */
function room(): { roomy: number; tight: number } {
  const width = (document.getElementById("trouble")?.clientWidth ?? 0) - 384;
  return { roomy: Math.max(Math.floor(width / 94), 3), tight: Math.max(Math.floor(width / 28), 10) };
}

/** A filter finds a row or a column by its cells too, but not by those that are ready, of which nearly each has one. */
function troubleOf(share: Share | undefined, resource: Resource): State[] {
  return share ? [shareState(share, resource)].filter(({ tone }) => tone !== "good") : [];
}

function findsColumn(filter: string, name: string, resources: Resource[]): boolean {
  const cluster = fleet.clusters.get(name);
  const cells = resources.flatMap((resource) => troubleOf(fleet.sharesOf(keyOf(resource)).get(name), resource));
  return matches(filter, cluster ? [clusterState(cluster), ...cells] : cells, name, ...labelsOf(cluster));
}

function findsRow(filter: string, resource: Resource): boolean {
  const cells = [...fleet.sharesOf(keyOf(resource)).values()].flatMap((share) => troubleOf(share, resource));
  return matches(filter, [resourceState(resource), ...(resource.paused ? [stateOf("Paused")] : []), ...cells], keyOf(resource));
}

/** The clusters on which something is wrong come first. */
function columnsOf(resources: Resource[], filter: string): string[] {
  const ranks = new Map(fleet.clusters.all.map((cluster) => [cluster.name, 3]));
  for (const resource of resources) {
    for (const share of fleet.sharesOf(keyOf(resource)).values()) {
      ranks.set(share.name, Math.min(ranks.get(share.name) ?? 3, share.failed ? 0 : share.ready === "Unknown" ? 1 : 2));
    }
  }
  const names = [...ranks.keys()].filter((name) => !filter || findsColumn(filter, name, resources));
  // If there are only a few clusters, all are visible, so they keep their places.
  const ranked = names.length > room().roomy;
  return names.sort((a, b) => (ranked ? (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0) : 0) || byName(a, b));
}

interface Spot {
  resource: string;
  cluster: string;
}

function describe(resource: Resource, cluster: string): { state?: State; replicas?: string; text: string } {
  const share = fleet.sharesOf(keyOf(resource)).get(cluster);
  const where = `${resource.name} on ${cluster}`;
  if (!share) {
    return { text: unlisted(resource) > 0 ? `${where}: not listed, so it may or may not run there` : `${resource.name} is not on ${cluster}` };
  }
  const [state, replicas] = [shareState(share, resource), replicasOf(share)];
  return { state, replicas, text: `${where}: ${[state.word, replicas && `${replicas} ready`, share.message].filter(Boolean).join(" · ")}` };
}

function Row({ resource, columns, roomy, point }: { resource: Resource; columns: string[]; roomy: boolean; point: (spot: Spot) => void }) {
  const [key, partial] = [keyOf(resource), unlisted(resource) > 0];
  const href = `#/resources/${key}`;
  const cell = (cluster: string) => {
    const { state, replicas, text } = describe(resource, cluster);
    const show = (): void => point({ resource: key, cluster });
    return (
      <td key={cluster} data-cluster={cluster}>
        <a class="cell" href={state || partial ? shareLink(resource, cluster) : href} tabIndex={-1} data-tone={state?.tone} data-unlisted={!state && partial} aria-label={text} onFocus={show} onMouseEnter={show}>
          {state && <Icon name={state.tone} />}
          {roomy && (replicas || state?.word || (partial && "not listed"))}
        </a>
      </td>
    );
  };
  return (
    <tr data-name={resource.name}>
      <th scope="row">
        <div class="subject">
          <Name of={resource} kind={resource.kind} href={href} />
          <div class="verdict" title={withLocalTimes(resource.message ?? "")}>
            <Badge state={resourceState(resource)} />
            <small>{`${number(resource.summary.ready)} of ${count(resource.summary.clusters, "cluster")} ready`}</small>
          </div>
        </div>
      </th>
      {columns.map(cell)}
      <td class="rest" />
    </tr>
  );
}

function Matrix({ resources, clusterFilter }: { resources: Resource[]; clusterFilter: string }) {
  const [spot, point] = useState<Spot>();
  const [rows, rowPager] = paged(resources, 20, "resources");
  const all = columnsOf(rows, clusterFilter);
  const [columns, columnPager] = paged(all, room().tight, "clusters");
  const [roomy, pointed] = [all.length <= room().roomy, spot && fleet.resources.get(spot.resource)];
  if (rows.length === 0) {
    return <p class="nothing">No resources match the filter.</p>;
  }
  return (
    <>
      <header>
        <div class="legend">
          {legend.map((state) => (
            <span>
              <span class="cell" data-tone={state.tone}><Icon name={state.tone} /></span>
              {state.word}
            </span>
          ))}
          {rows.some(unlisted) && <span><span class="cell" data-unlisted="true" />Not listed</span>}
        </div>
        {columnPager}
      </header>
      <div class="scroll">
        <table class={roomy ? "matrix roomy" : "matrix tight"} onKeyDown={onGridKey}>
          <thead>
            <tr>
              <th scope="col">Resource</th>
              {columns.map((name) => <th scope="col" key={name} title={name}><a href={clusterLink(name)} tabIndex={-1}><span>{name}</span></a></th>)}
              <td class="rest">{columns.length === 0 && clusterFilter && "No clusters match the filter."}</td>
            </tr>
          </thead>
          <tbody>{rows.map((resource) => <Row key={keyOf(resource)} resource={resource} columns={columns} roomy={roomy} point={point} />)}</tbody>
        </table>
      </div>
      <footer class="pinned">
        <p id="readout"><Words text={spot && pointed ? describe(pointed, spot.cluster).text : "Click a cell for its objects, events and logs, or press `j` and then the arrow keys."} /></p>
        {rowPager}
      </footer>
    </>
  );
}

export function Grid() {
  const [filter, setFilter] = setting("filter");
  const [clusterFilter, setClusterFilter] = setting("clusters");
  const all = fleet.resources.all;
  const troubled = (resource: Resource): number => Math.min(urgency(resourceState(resource)), 1);
  const shown = all
    .filter((resource) => !filter || findsRow(filter, resource))
    .sort((a, b) => troubled(a) - troubled(b));
  return (
    <>
      <Heading title="Resources" about={`What runs where, in ${scope()}.`}>
        {all.length > 0 && <Filter label="Filter resources" value={filter} set={setFilter} />}
        {all.length > 0 && <Filter label="Filter clusters" value={clusterFilter} set={setClusterFilter} />}
      </Heading>
      <Withheld kinds={resourceKinds} />
      {all.some(unlisted) && <Unlisted />}
      {all.length > 0 ? (
        <Card id="grid">
          <Matrix resources={shown} clusterFilter={clusterFilter} />
        </Card>
      ) : (
        !isHidden("App") && (
          <Empty icon="resources" title={`No resources in ${scope()}`} command="kubectl apply -f config/samples/app.yaml">
            <Words text={`Apply an App or a Bundle, and it appears here.${fleet.link.namespace ? " Press `n` for another namespace." : ""}`} />
          </Empty>
        )
      )}
    </>
  );
}
