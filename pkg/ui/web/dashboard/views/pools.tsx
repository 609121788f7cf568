import { useState } from "preact/hooks";
import { call, causeOf } from "../api";
import { matches } from "../filter";
import { count, keyOf, number, sentence } from "../format";
import { Action, useRefusal } from "../parts/action";
import { Badge, Bar, Card, Empty, Filter, Heading, Notice, Words } from "../parts/basics";
import { paged } from "../parts/paging";
import { isHidden, Name, scope, Withheld } from "../parts/scope";
import { setting } from "../route";
import { resourceState, sessionState } from "../states";
import { fleet } from "../store";
import type { Resource } from "../types";
import { Sessions } from "./sessions";

const clustersShown = 4;

function Opener({ pool }: { pool: Resource }) {
  const [cluster, setCluster] = useState("");
  const [outcome, setOutcome] = useState<{ busy?: boolean; blocked?: boolean; refusal?: string }>({});
  const refusal = useRefusal("open", pool);
  const open = (): void => {
    setOutcome({ busy: true });
    call("open", { namespace: pool.namespace, name: pool.name, cluster }).then(
      (session) => setOutcome({ blocked: !window.open(`#/pools/${pool.namespace}/${session}`) }),
      (failure: unknown) => setOutcome({ refusal: causeOf(failure) }),
    );
  };
  return (
    <>
      {outcome.refusal && <Notice tone="bad"><Words text={sentence(outcome.refusal)} /></Notice>}
      {outcome.blocked && <Notice>The browser has blocked the new tab. Open the Session from the list below.</Notice>}
      <footer>
        <select aria-label={`Cluster for a terminal of ${pool.name}`} value={cluster} onChange={(event) => setCluster(event.currentTarget.value)}>
          <option value="">Any cluster</option>
          {[...new Set([...(pool.workers ?? []).map((each) => each.cluster), cluster])].filter(Boolean).sort().map((name) => <option key={name}>{name}</option>)}
        </select>
        <Action look="primary open" icon="pools" refusal={refusal} obstacle={outcome.busy && "a terminal is being opened"} act={open}>Open terminal</Action>
      </footer>
    </>
  );
}

function Pool({ resource }: { resource: Resource }) {
  const { pool, summary, workers = [] } = resource;
  const state = resourceState(resource);
  const heard = summary.clusters === 0 || summary.unknown < summary.clusters;
  const most = Math.max(...workers.map((each) => each.idle + each.claimed + each.waiting));
  const notes = [
    `The spec asks each cluster for ${pool?.minIdle} idle${pool?.maxWorkers ? `, and at most ${pool.maxWorkers} in total` : ""}.`,
    workers.length > clustersShown && `These are the busiest of ${count(summary.clusters, "cluster")}.`,
    summary.unknown > 0 && `The counts leave out ${count(summary.unknown, "silent cluster")}.`,
  ];
  return (
    <section class="card pool" data-name={resource.name}>
      <header>
        <Name of={resource} href={`#/resources/${keyOf(resource)}`} />
        <Badge state={state} />
      </header>
      <dl class="counts">
        {([["idle", "good"], ["claimed", "accent"], ["waiting", "wait"]] as const).map(([name, tone]) => (
          <div data-name={name}>
            <dt data-tone={tone}>{name}</dt>
            <dd>{heard ? number(pool?.[name] ?? 0) : "?"}</dd>
          </div>
        ))}
      </dl>
      <ul class="rows">
        {workers.slice(0, clustersShown).map(({ cluster, idle, claimed, waiting }) => (
          <li key={cluster}>
            <span>{cluster}</span>
            <Bar portions={[["good", idle], ["accent", claimed], ["wait", waiting]]} whole={most} />
            <span class="faint">{[`${idle} idle`, claimed > 0 && `${claimed} claimed`, waiting > 0 && `${waiting} waiting`].filter(Boolean).join(", ")}</span>
          </li>
        ))}
      </ul>
      <p class="lead">{notes.filter(Boolean).join(" ")}</p>
      {state.tone === "bad" && <Notice tone="bad"><Words text={resource.message} /></Notice>}
      <Opener pool={resource} />
    </section>
  );
}

export function Pools() {
  const [filter, setFilter] = setting("filter");
  const all = fleet.resources.all.filter((resource) => resource.pool);
  const [pools, pager] = paged(all.filter((pool) => matches(filter, [resourceState(pool)], pool.namespace, pool.name)), 6, "pools");
  const sessions = fleet.sessions.all.filter((session) => matches(filter, [sessionState(session)], session.namespace, session.name, session.pool, session.cluster));
  return (
    <>
      <Heading title="Pools" about={`Warm, single-use workers in ${scope()}.`}>
        {pager}
        {all.length > 0 && <Filter label="Filter pools and Sessions" value={filter} set={setFilter} />}
      </Heading>
      <Withheld kinds={["WorkerPool", "Session"]} />
      {all.length === 0 && !isHidden("WorkerPool") && (
        <Empty icon="pools" title="No pools yet" command="kubectl apply -f config/samples/shell.yaml">
          A WorkerPool starts pods ahead of time, so that a terminal on any cluster opens at once.
        </Empty>
      )}
      {all.length > 0 && pools.length === 0 && <p class="card nothing">No pools match the filter.</p>}
      {pools.length > 0 && <div class="tiles">{pools.map((pool) => <Pool key={keyOf(pool)} resource={pool} />)}</div>}
      {(all.length > 0 || fleet.sessions.size > 0) && !isHidden("Session") && (
        <Card id="sessions" title="Sessions">
          <Sessions sessions={sessions} filter={filter} />
        </Card>
      )}
    </>
  );
}
