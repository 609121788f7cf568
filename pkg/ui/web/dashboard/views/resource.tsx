// One resource: its shares and the reasons for them, its errors, and its parts.

import { matches } from "../filter";
import { count, idOf, keyOf, number, sentence } from "../format";
import { useAnswer } from "../hooks";
import { useRefusal } from "../parts/action";
import { Badge, Card, Filter, Heading, Message, Notice, Words } from "../parts/basics";
import { List } from "../parts/paging";
import { Missing, Unlisted, unlisted } from "../parts/scope";
import { clusterLink, setting, shareLink } from "../route";
import { readiness, replicasOf, resourceState, shareState, type State, stateOf, urgency } from "../states";
import { byName, fleet } from "../store";
import type { Component, Resource, Share, SpokeObject } from "../types";
import { Revisions } from "./history";
import { Gates } from "./holds";
import { Rollout } from "./rollout";
import { ShareView } from "./share";
import { Steering } from "./steering";

interface Place {
  name: string;
  state: State;
  share?: Share;
  reason?: string;
}

function placeRow({ name, state, share, reason }: Place, resource: Resource) {
  return (
    <tr key={name} data-name={name}>
      <td><div class="name"><a href={share ? shareLink(resource, name) : clusterLink(name)} data-stop>{name}</a></div></td>
      <td>
        <Badge state={state} />
        {share?.message && share.message !== "runs an earlier revision" && <p class="cause" data-failed={share.failed}><Words text={share.message} /></p>}
      </td>
      <td>{share && replicasOf(share)}</td>
      <td class="mono">{share?.revision}</td>
      <Message text={reason} />
    </tr>
  );
}

function Places({ resource }: { resource: Resource }) {
  const [filter, setFilter] = setting("filter");
  const { value, error } = useAnswer("explain", idOf(resource), [resource, fleet.clusters.all]);
  const places = new Map<string, Place>();
  for (const { name, chosen, reason } of value?.clusters ?? []) {
    places.set(name, { name, reason, state: { tone: "plain", word: chosen ? "Chosen" : "Not chosen" } });
  }
  for (const share of fleet.sharesOf(keyOf(resource)).values()) {
    places.set(share.name, { name: share.name, share, state: shareState(share, resource), reason: places.get(share.name)?.reason });
  }
  const shown = [...places.values()]
    .filter((place) => matches(filter, [place.state], place.name, place.reason))
    .sort((a, b) => urgency(a.state) - urgency(b.state) || byName(a.name, b.name));
  const gap = error ? `The reasons could not be loaded: ${error}` : value?.limited && `This is only what its status says: ${value.limited}.`;
  return (
    <Card id="shares" title="Shares" tools={(places.size > 10 || filter) && <Filter label="Filter clusters" value={filter} set={setFilter} />}>
      {resource.placement && <p class="lead">{sentence(resource.placement)}</p>}
      <List items={shown} noun="clusters" filter={filter} headings={["Cluster", "State", "Replicas", "Revision", gap ? "" : "Why"]} row={(place) => placeRow(place, resource)} />
      {gap && <Notice icon={error ? "alert" : "info"}><Words text={gap} /></Notice>}
      {unlisted(resource) > 0 && <Unlisted />}
    </Card>
  );
}

function componentRow(component: Component, { summary }: Resource) {
  const state = readiness(component.ready);
  return (
    <tr key={component.name}>
      <td><strong class="whole">{component.name}</strong></td>
      <td>
        <Badge state={state.tone === "bad" && summary.failed === 0 ? { ...state, tone: "wait" } : state} />
        {component.message && <p class="cause"><Words text={component.message} /></p>}
      </td>
      <td>{`${component.ready === "Unknown" ? "at least " : ""}${component.readyReplicas}/${component.replicas}`}</td>
    </tr>
  );
}

function objectRow({ kind, namespace, name, cluster, health, message, drift }: SpokeObject, resource: Resource) {
  return (
    <tr key={[cluster, kind, namespace, name].join(" ")}>
      <td>
        <div class="name">
          <strong>{name}</strong>
          <small>{[kind, namespace].filter(Boolean).join(" · ")}</small>
        </div>
      </td>
      <td class="whole"><a href={shareLink(resource, cluster)}>{cluster}</a></td>
      <td><Badge state={stateOf(health)} /></td>
      <Message text={[message, drift && `drifted in ${drift.join(", ")}`].filter(Boolean).join("; ")} />
    </tr>
  );
}

function Verdict({ resource }: { resource: Resource }) {
  const { verdict, stale, reason, message, generation, observedGeneration } = resource;
  if (stale) {
    return <Notice tone="wait">{`This describes generation ${observedGeneration}; the hub has not reported on generation ${generation} yet.`}</Notice>;
  }
  const { tone } = resourceState(resource);
  // A rollout's own card says what it waits for.
  return verdict === "Ready" || (tone !== "bad" && message === resource.rollout?.message) ? null : (
    <Notice tone={tone} icon={tone === "bad" ? "alert" : "info"}>
      {reason && reason !== verdict && !message?.includes(reason) && <strong>{reason}: </strong>}
      <Words text={message} />
    </Notice>
  );
}

function Details({ resource }: { resource: Resource }) {
  const { kind, namespace, name, summary, components, objects, revision, rollout } = resource;
  const history = useAnswer("history", idOf(resource), [revision, rollout?.phase, resource.verdict]);
  const refusal = useRefusal("steer", resource);
  const about = [namespace ? `${kind} in ${namespace}` : kind, `ready on ${number(summary.ready)} of ${count(summary.clusters, "cluster")}`];
  return (
    <>
      <Heading title={name} state={resourceState(resource)} back={["resources", "Resources"]} about={about.join(" · ")}>
        <Steering resource={resource} history={history.value} refusal={refusal} />
      </Heading>
      {refusal && <Notice icon="lock">{`The actions are disabled, since ${refusal}.`}</Notice>}
      <Verdict resource={resource} />
      <Rollout resource={resource} history={history.value} refusal={refusal} />
      <Gates resource={resource} history={history.value} />
      <Places resource={resource} />
      {objects && (
        <Card id="objects" title="Objects">
          <p class="lead">Third-party objects, and others that are unhealthy or have drifted.</p>
          <List items={objects} noun="objects" size={10} headings={["Object", "Cluster", "Health", "Message"]} row={(object) => objectRow(object, resource)} />
        </Card>
      )}
      <div class="pair">
        {components && (
          <Card id="components" title="Components">
            <List items={components} noun="components" headings={["Component", "State", "Replicas"]} row={(each) => componentRow(each, resource)} />
          </Card>
        )}
        <Revisions resource={resource} history={history} />
      </div>
    </>
  );
}

/** The id is a resource's key, which a cluster's name may follow. */
export function ResourceView({ id }: { id: string }) {
  const parts = id.split("/");
  const [cluster] = parts.splice(parts[0] === "ClusterBundle" ? 2 : 3);
  const resource = fleet.resources.get(parts.join("/"));
  if (!resource) {
    return <Missing kind={parts[0] ?? ""} id={parts.join("/")} view="resources" />;
  }
  return cluster ? <ShareView resource={resource} cluster={cluster} /> : <Details resource={resource} />;
}
