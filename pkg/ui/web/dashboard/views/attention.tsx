// The first screen: what has failed, awaits approval or is stuck.

import { type Concern, concerns, type Need, needs, stuckAfterMinutes } from "../concerns";
import { matches } from "../filter";
import { count, keyOf, number } from "../format";
import { Ago, Badge, Card, Empty, Filter, Heading, Message } from "../parts/basics";
import { Icon } from "../parts/icon";
import { List } from "../parts/paging";
import { isHidden, Name, resourceKinds, scope, Withheld } from "../parts/scope";
import { clusterLink, setting, shareLink } from "../route";
import type { State } from "../states";
import { fleet, isLive } from "../store";

const clustersShown = 3;

const tiles: Record<Need, State & { about: string }> = {
  failed: { tone: "bad", word: "Failed", about: "Clusters, resources and runs" },
  approval: { tone: "wait", word: "Awaiting approval", about: "Rollouts that wait for somebody" },
  stuck: { tone: "busy", word: "Stuck", about: `No progress for ${stuckAfterMinutes} minutes` },
};

function Where({ concern: { subject, clusters } }: { concern: Concern }) {
  const link = (cluster: string): string => (fleet.resources.has(keyOf(subject)) ? shareLink(subject, cluster) : clusterLink(cluster));
  return (
    <div class="chips where">
      {clusters.slice(0, clustersShown).map((cluster) => <a key={cluster} data-cluster={cluster} href={link(cluster)}>{cluster}</a>)}
      {clusters.length > clustersShown && <span title={clusters.slice(clustersShown).join("\n")}>+{number(clusters.length - clustersShown)}</span>}
    </div>
  );
}

function row(concern: Concern) {
  const { need, subject, href, state, since, message } = concern;
  return (
    <tr key={keyOf(subject)} data-name={subject.name} data-need={need}>
      <td><Name of={subject} kind={subject.kind} href={href} /></td>
      <td><Badge state={need === "stuck" && state.word === "Progressing" ? tiles.stuck : state} /></td>
      <td><Where concern={concern} /></td>
      <td class="whole"><Ago time={since} /></td>
      <Message text={message} />
    </tr>
  );
}

function Calm() {
  if (resourceKinds.every(isHidden)) {
    return <Empty icon="lock" title={`You may not see the resources in ${scope()}`}>Choose a namespace that you have rights in.</Empty>;
  }
  const seen = [!isHidden("SpokeCluster") && count(fleet.clusters.size, "cluster"), count(fleet.resources.size, "resource"), count(fleet.runs.size, "run")];
  const current = isLive() && !fleet.link.idle;
  return (
    <Empty icon={current ? "good" : "unknown"} title={current ? "Nothing needs attention" : "Nothing needed attention when last heard"}>
      {`Looked at ${seen.filter(Boolean).join(", ")}. `}
      <a href="#/resources">Show the resources</a>.
    </Empty>
  );
}

export function Attention() {
  const [filter, setFilter] = setting("filter");
  const [only, setOnly] = setting("only");
  const all = concerns();
  const shown = all.filter(({ need, state, subject, clusters }) => (!only || need === only) && matches(filter, [state, tiles[need]], keyOf(subject), ...clusters));
  const tile = (need: Need) => {
    const { tone, word, about } = tiles[need];
    const amount = all.filter((concern) => concern.need === need).length;
    return (
      <button class="card figure" data-name={need} aria-pressed={only === need} onClick={() => setOnly(only === need ? "" : need)}>
        <span class="cell" data-tone={amount > 0 ? tone : "plain"}><Icon name={tone} /></span>
        <span class="label">{word}</span>
        <span class="value">{number(amount)}</span>
        <small>{about}</small>
      </button>
    );
  };
  return (
    <>
      <Heading title="Attention" about={`What has failed, awaits approval or is stuck in ${scope()}.`}>
        {all.length > 0 && <Filter label="Filter by name, state or cluster" value={filter} set={setFilter} />}
      </Heading>
      <Withheld kinds={["SpokeCluster", ...resourceKinds, "Workflow", "WorkflowRun", "Session"]} />
      <div id="needs" class="figures">{needs.map(tile)}</div>
      {all.length === 0 ? (
        <Calm />
      ) : (
        <Card id="attention">
          <List items={shown} noun="items" filter={filter || only} headings={["Name", "State", "Cluster", "For", "Why"]} row={row} />
        </Card>
      )}
    </>
  );
}
