import { matches } from "../filter";
import { bytes, count, labelsOf, number, sum } from "../format";
import { Badge, Bar, Card, Empty, Figure, Filter, Heading, type Portion, Words } from "../parts/basics";
import { List } from "../parts/paging";
import { isHidden } from "../parts/scope";
import { clusterLink, setting } from "../route";
import { clusterState, urgency } from "../states";
import { fleet } from "../store";
import type { Cluster } from "../types";

const offered = (cluster: Cluster, resource: string): number => cluster.total?.[resource] ?? 0;
const requested = (cluster: Cluster, resource: string): number => cluster.requested?.[resource] ?? 0;

function load(used: number, whole: number): Portion {
  return [used >= 0.9 * whole ? "wait" : "accent", used];
}

interface RoomProps {
  resource: string;
  format: (amount: number) => string;
}

function Room({ cluster, resource, format }: RoomProps & { cluster: Cluster }) {
  const [used, whole, stale] = [requested(cluster, resource), offered(cluster, resource), cluster.ready !== "True"];
  if (whole === 0) {
    return <td class="faint">{stale || !cluster.version ? "Unknown" : "No nodes"}</td>;
  }
  return (
    <td class="room">
      {format(used)} <span class="faint">{`of ${format(whole)}${stale ? " · stale" : ""}`}</span>
      <Bar portions={[stale ? ["unknown", used] : load(used, whole)]} whole={whole} />
    </td>
  );
}

function row(cluster: Cluster) {
  const labels = labelsOf(cluster);
  return (
    <tr key={cluster.name} data-name={cluster.name}>
      <td>
        <div class="name">
          <a href={clusterLink(cluster.name)} data-stop>{cluster.name}</a>
          <small title={cluster.agent && `Agent ${cluster.agent}`}>{cluster.version}</small>
        </div>
      </td>
      <td>
        <Badge state={clusterState(cluster)} />
        {cluster.message && (
          <p class="cause">
            <Words text={cluster.message} />
          </p>
        )}
      </td>
      <td>
        <div class="name">
          <span>{cluster.ready === "True" ? `${cluster.readyNodes}/${cluster.nodes}` : cluster.nodes > 0 ? `?/${cluster.nodes}` : "?"}</span>
          {cluster.cordonedNodes && <small>{number(cluster.cordonedNodes)} cordoned</small>}
        </div>
      </td>
      <Room cluster={cluster} resource="cpu" format={number} />
      <Room cluster={cluster} resource="memory" format={bytes} />
      <td>
        <div class="chips">
          {labels.slice(0, 6).map((label) => <span>{label}</span>)}
          {labels.length > 6 && <span title={labels.slice(6).join("\n")}>+{labels.length - 6}</span>}
          {cluster.taints?.map((taint) => <span data-tone="wait" title="Taint">{taint}</span>)}
        </div>
      </td>
    </tr>
  );
}

function Total({ label, heard, resource, format }: RoomProps & { label: string; heard: Cluster[] }) {
  const [used, whole] = [sum(heard, (cluster) => requested(cluster, resource)), sum(heard, (cluster) => offered(cluster, resource))];
  if (whole === 0) {
    return <Figure label={label} value="Unknown" />;
  }
  return (
    <Figure label={label} value={format(used)} of={`of ${format(whole)}`}>
      <Bar portions={[load(used, whole)]} whole={whole} />
      <p>{format(sum(heard, (cluster) => cluster.free?.[resource]))} free for new pods</p>
    </Figure>
  );
}

/** With single, the figures are those of one cluster's own page. */
export function Totals({ all, single }: { all: Cluster[]; single?: boolean }) {
  const heard = all.filter((cluster) => cluster.ready === "True");
  const broken = all.filter((cluster) => cluster.ready === "False").length;
  const silent = all.length - heard.length - broken;
  const [nodes, readyNodes] = [sum(heard, (cluster) => cluster.nodes), sum(heard, (cluster) => cluster.readyNodes)];
  const cordoned = sum(heard, (cluster) => cluster.cordonedNodes);
  const troubles = [broken > 0 && `${number(broken)} not ready`, silent > 0 && `${number(silent)} unknown`].filter(Boolean);
  return (
    <div class="figures">
      {!single && (
        <Figure label="Clusters ready" value={number(heard.length)} of={`of ${number(all.length)}`}>
          <Bar portions={[["good", heard.length], ["bad", broken], ["unknown", silent]]} whole={all.length} />
          <p>{troubles.join(", ") || "All are heard from"}</p>
        </Figure>
      )}
      <Figure label="Nodes ready" value={heard.length > 0 ? number(readyNodes) : "Unknown"} of={heard.length > 0 ? `of ${number(nodes)}` : ""}>
        <Bar portions={[["good", readyNodes], ["wait", nodes - readyNodes]]} whole={nodes} />
        <p>{cordoned > 0 ? `${number(cordoned)} of them cordoned` : single ? "None is cordoned" : `On ${count(heard.length, "ready cluster")}`}</p>
      </Figure>
      <Total label="CPU cores requested" heard={heard} resource="cpu" format={number} />
      <Total label="Memory requested" heard={heard} resource="memory" format={bytes} />
    </div>
  );
}

export function Clusters() {
  const [filter, setFilter] = setting("filter");
  const all = fleet.clusters.all;
  const shown = all
    .map((cluster) => ({ cluster, state: clusterState(cluster) }))
    .filter(({ cluster, state }) => matches(filter, [state], cluster.name, cluster.version, ...labelsOf(cluster)))
    .sort((a, b) => urgency(a.state) - urgency(b.state))
    .map(({ cluster }) => cluster);
  return (
    <>
      <Heading title="Clusters" about="Health and capacity. The totals count the clusters that are ready.">
        {all.length > 0 && <Filter label="Filter by name, state or label" value={filter} set={setFilter} />}
      </Heading>
      {isHidden("SpokeCluster") ? (
        <Empty icon="lock" title="You may not see the clusters">
          You need the right to list and watch SpokeClusters. <a href="#/resources">Resources</a> shows the state of your own work on each cluster.
        </Empty>
      ) : all.length === 0 ? (
        <Empty icon="clusters" title="The fleet has no clusters yet" command="nave join NAME --spoke-kubeconfig FILE">
          Join one, and it appears here.
        </Empty>
      ) : (
        <>
          <Totals all={all} />
          <Card id="clusters">
            <List items={shown} noun="clusters" filter={filter} headings={["Cluster", "State", "Nodes", "CPU requested", "Memory requested", "Labels"]} row={row} />
          </Card>
        </>
      )}
    </>
  );
}
