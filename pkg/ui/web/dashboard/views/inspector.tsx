// One object of a share: its events, its YAML and, for a pod, its log.

import { useState } from "preact/hooks";
import { count, sentence } from "../format";
import { useAnswer, useBeat } from "../hooks";
import { Ago, Badge, Card, Message, Notice, Words } from "../parts/basics";
import { List } from "../parts/paging";
import { setting } from "../route";
import { type Branch, refKey, treeNoun } from "../tree";
import type { KubeEvent, Pod, ShareID, TreeObject } from "../types";
import { Log } from "./log";

function eventRow({ cluster, object, type, reason, message, count: times, first, last }: KubeEvent, withObject: boolean) {
  return (
    <tr key={[refKey(object), reason, first, message].join(" ")}>
      <td class="whole">
        <div class="name">
          <Ago time={last} />
          {times > 1 && <small>{count(times, "time")}</small>}
        </div>
      </td>
      <td>
        <div class="name">
          <span><Badge state={{ tone: type === "Warning" ? "bad" : "plain", word: reason }} /></span>
          {withObject && <small title={object.name}>{`${object.kind} ${object.name}${cluster ? "" : ", on the hub"}`}</small>}
        </div>
      </td>
      <Message text={message} />
    </tr>
  );
}

/** With no object, it shows the events of the resource and of all its objects, those of pods that are gone included. */
function Events({ where, object }: { where: ShareID; object?: TreeObject }) {
  const { value, error } = useAnswer("events", where, [useBeat(5)]);
  const events = value?.items.filter((event) => !object || (event.cluster && refKey(event.object) === refKey(object))).reverse();
  const problem = error ?? value?.gap;
  return (
    <div id="events">
      {problem && <Notice tone="wait"><Words text={sentence(`Events may be missing: ${problem}`)} /></Notice>}
      {events && <List items={events} noun="recent events" size={15} headings={["Age", "Reason", "Message"]} row={(event) => eventRow(event, !object)} />}
      {!events && !error && <p class="nothing">Asking {where.cluster}…</p>}
    </div>
  );
}

function Manifest({ where, object: { group, kind, namespace, name, health, message } }: { where: ShareID; object: TreeObject }) {
  const { value, error } = useAnswer("manifest", { ...where, object: { group, kind, namespace, name } }, [health, message, useBeat(10)]);
  if (error) {
    return <Notice icon="lock"><Words text={sentence(`The YAML is not shown: ${error}`)} /></Notice>;
  }
  return value ? <pre id="yaml" class="yaml" tabIndex={0}>{value}</pre> : <p class="nothing">Asking {where.cluster}…</p>;
}

function PodLog({ where, pod }: { where: ShareID; pod: Pod }) {
  const [[container, setContainer], [previous, setPrevious]] = [useState(""), useState(false)];
  const containers = pod.images ?? [];
  const command = `nave logs ${where.kind.toLowerCase()}/${where.name}${where.namespace ? ` -n ${where.namespace}` : ""} --cluster ${where.cluster} --pod ${pod.name}`;
  return (
    <>
      {(containers.length > 1 || pod.restarts > 0) && (
        <div class="log-tools">
          {containers.length > 1 && (
            <select aria-label="Container" value={container} onChange={(event) => setContainer(event.currentTarget.value)}>
              <option value="">All containers of the template</option>
              {containers.map((each) => <option value={each.container}>{each.init ? `${each.container} (init)` : each.container}</option>)}
            </select>
          )}
          {pod.restarts > 0 && (
            <label>
              <input id="previous" type="checkbox" checked={previous} onChange={() => setPrevious(!previous)} /> From before the last restart
            </label>
          )}
        </div>
      )}
      <Log
        key={String(previous)}
        source={{ ...where, podNamespace: pod.namespace, pod: pod.name, container, previous }}
        label={previous ? `${pod.name} before its last restart` : pod.name}
        command={previous ? `${command} -p` : command}
      />
    </>
  );
}

function tabsOf(object?: TreeObject): string[] {
  return !object || object.missing ? ["Events"] : object.pod ? ["Events", "Log", "YAML"] : ["Events", "YAML"];
}

/** A container that has never run has no log, and its events say why. */
function usualTab(pod?: Pod): string {
  return pod && (pod.running || pod.restarts > 0 || ["CrashLoopBackOff", "Completed", "Error", "Failed"].includes(pod.status)) ? "Log" : "Events";
}

export function Inspector({ where, branch, choose }: { where: ShareID; branch?: Branch; choose: (key: string) => void }) {
  const object = branch?.object;
  const [tabs, [usual], [asked, setTab]] = [tabsOf(object), useState(usualTab(object?.pod)), setting("tab", "", treeNoun)];
  const tab = [asked, usual].find((name) => tabs.includes(name)) ?? "Events";
  // A user who picks a tab wants to stay with this object.
  const pick = (key: string, name: string): void => {
    choose(key);
    setTab(name);
  };
  const choices = branch && tabs.length > 1 && (
    <div class="choices">
      {tabs.map((name) => <button key={name} data-name={name} aria-pressed={name === tab} onClick={() => pick(branch.key, name)}>{name}</button>)}
    </div>
  );
  const facts = object?.pod && [object.pod.node && `Node ${object.pod.node}`, object.pod.ip, ...new Set(object.pod.images?.map(({ image }) => image))];
  return (
    <Card id="inspector" title={object ? `${object.kind} ${object.name}` : "All events"} tools={choices}>
      {facts && <p class="lead">{facts.filter(Boolean).join(" · ")}</p>}
      {object?.message && <Notice tone={branch?.state.tone === "bad" ? "bad" : "plain"}><Words text={object.message} /></Notice>}
      {tab === "Events" && <Events where={where} object={object} />}
      {tab === "YAML" && object && <Manifest where={where} object={object} />}
      {tab === "Log" && object?.pod && <PodLog where={where} pod={object.pod} />}
    </Card>
  );
}
