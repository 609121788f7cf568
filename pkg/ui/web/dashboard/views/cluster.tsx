// One cluster: its nodes, and the work that it has.

import { matches } from "../filter";
import { bytes, keyOf, labelsOf, number, sentence } from "../format";
import { useAnswer, useBeat } from "../hooks";
import { Ago, Badge, Card, Filter, Heading, Message, Notice, Words } from "../parts/basics";
import { List } from "../parts/paging";
import { isHidden, Missing, Name, scope } from "../parts/scope";
import { setting, shareLink } from "../route";
import { clusterState, freezeOf, readiness, replicasOf, runState, sessionState, shareState, type State, urgency } from "../states";
import { byName, fleet } from "../store";
import type { ClusterNode, ResourceID } from "../types";
import { Totals } from "./clusters";

function nodeState({ ready, cordoned, troubles }: ClusterNode): State {
  const state = readiness(ready);
  return { tone: ready === "True" && (cordoned || troubles) ? "wait" : state.tone, word: cordoned ? `${state.word}, cordoned` : state.word };
}

function nodeRow(node: ClusterNode) {
  return (
    <tr key={node.name} data-name={node.name} data-stop tabIndex={-1}>
      <td>
        <div class="name">
          <strong title={node.name}>{node.name}</strong>
          <small>{[...(node.roles ?? []), node.version].join(" · ")}</small>
        </div>
      </td>
      <td>
        <Badge state={nodeState(node)} />
        {node.troubles?.map((trouble) => <p class="cause">{trouble}</p>)}
      </td>
      <td>{number(node.cpu)}</td>
      <td class="whole">{bytes(node.memory)}</td>
      <td class="whole"><Ago time={node.created} /></td>
      <td><div class="chips">{node.taints?.map((taint) => <span data-tone="wait">{taint}</span>)}</div></td>
    </tr>
  );
}

function Nodes({ cluster, filter }: { cluster: string; filter: string }) {
  const { value, error } = useAnswer("nodes", { cluster }, [fleet.clusters.get(cluster), useBeat(15)]);
  const shown = value
    ?.filter((node) => matches(filter, [nodeState(node)], node.name, node.version, ...(node.roles ?? []), ...(node.taints ?? [])))
    .sort((a, b) => urgency(nodeState(a)) - urgency(nodeState(b)) || byName(a.name, b.name));
  return (
    <Card id="nodes" title="Nodes">
      {shown && <List items={shown} noun="nodes" size={10} filter={filter} headings={["Node", "State", "CPU cores", "Memory", "Age", "Taints"]} row={nodeRow} />}
      {error && <Notice icon="lock"><Words text={sentence(`The nodes are not shown: ${error}`)} /></Notice>}
      {!value && !error && <p class="nothing">Asking {cluster}…</p>}
    </Card>
  );
}

interface Work {
  id: ResourceID;
  href: string;
  state: State;
  replicas?: string;
  message?: string;
}

/** Runs and Sessions count until they have ended. */
function workOn(cluster: string): Work[] {
  const shares = fleet.resources.all.flatMap((id) => {
    const share = fleet.sharesOf(keyOf(id)).get(cluster);
    return share ? [{ id, href: shareLink(id, cluster), state: shareState(share, id), replicas: replicasOf(share), message: share.message }] : [];
  });
  const runs = fleet.runs.all
    .filter((run) => run.cluster === cluster && !run.finishedAt)
    .map((run) => ({ id: { ...run, kind: "WorkflowRun" }, href: `#/runs/${run.namespace}/${run.name}`, state: runState(run), message: run.message }));
  const sessions = fleet.sessions.all
    .filter((session) => session.cluster === cluster && ["Pending", "Active"].includes(session.phase))
    .map((session) => ({ id: { ...session, kind: "Session" }, href: `#/pools?${new URLSearchParams({ filter: session.name })}`, state: sessionState(session) }));
  return [...shares, ...runs, ...sessions];
}

function workRow({ id, href, state, replicas, message }: Work) {
  return (
    <tr key={keyOf(id)} data-name={id.name}>
      <td><Name of={id} kind={id.kind} href={href} /></td>
      <td><Badge state={state} /></td>
      <td>{replicas}</td>
      <Message text={message} />
    </tr>
  );
}

export function ClusterView({ id: name }: { id: string }) {
  const [filter, setFilter] = setting("filter");
  const cluster = fleet.clusters.get(name);
  if (!cluster && !isHidden("SpokeCluster")) {
    return <Missing kind="SpokeCluster" id={name} view="clusters" />;
  }
  const work = workOn(name)
    .filter(({ id, state }) => matches(filter, [state], keyOf(id)))
    .sort((a, b) => urgency(a.state) - urgency(b.state));
  const freeze = cluster && freezeOf(cluster);
  const about = ["Cluster", cluster?.version && `Kubernetes ${cluster.version}`, cluster?.agent && `agent ${cluster.agent}`].filter(Boolean).join(" · ");
  return (
    <>
      <Heading title={name} state={cluster && clusterState(cluster)} back={["clusters", "Clusters"]} about={about}>
        <Filter label="Filter nodes and work" value={filter} set={setFilter} />
      </Heading>
      {cluster?.message && <Notice tone={cluster.ready === "True" ? "wait" : "bad"}><Words text={cluster.message} /></Notice>}
      {freeze && <Notice tone="wait" icon="lock"><Words text={sentence(freeze)} /></Notice>}
      {cluster && (
        <div class="chips">
          {labelsOf(cluster).map((label) => <span data-tone="plain">{label}</span>)}
          {cluster.taints?.map((taint) => <span data-tone="wait" title="Taint">{taint}</span>)}
          {cluster.windows && <span data-tone="wait">takes revisions in windows</span>}
          {cluster.requireApproval && <span data-tone="wait">requires approval</span>}
        </div>
      )}
      {cluster?.ready === "True" && <Totals all={[cluster]} single />}
      <Card id="work" title={`Work in ${scope()}`}>
        <List items={work} noun="resources" size={10} filter={filter} headings={["Name", "State", "Replicas", "Message"]} row={workRow} />
      </Card>
      <Nodes cluster={name} filter={filter} />
    </>
  );
}
