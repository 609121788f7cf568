// How the clusters' objects differ between revisions. The server has hidden all that is confidential.

import { useState } from "preact/hooks";
import { count, idOf, keyOf, listed, sentence } from "../format";
import { useAnswer } from "../hooks";
import { Notice, Words } from "../parts/basics";
import { Icon } from "../parts/icon";
import type { Tone } from "../states";
import type { Comparison, DiffGroup, History, ObjectChange, Resource } from "../types";
import { Marks } from "./marks";

/** Further objects, and longer diffs, start folded. */
const mostUnfolded = { objects: 5, lines: 300 };

const actionTones: Record<ObjectChange["action"], Tone> = { create: "good", update: "busy", replace: "busy", delete: "bad", keep: "wait" };
const lineKinds: Partial<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" };

function Change({ change, early }: { change: ObjectChange; early: boolean }) {
  const lines = change.diff?.trimEnd().split("\n") ?? [];
  const [open, setOpen] = useState(early && lines.length <= mostUnfolded.lines);
  const marked = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length;
  return (
    <details open={open} data-name={change.name} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="on" />
        <span class="faint">{change.kind}</span>
        <strong>{change.name}</strong>
        <span class="chips"><span data-tone={actionTones[change.action]}>{change.action}</span></span>
        {lines.length > 0 && <small>{`+${marked("+")} −${marked("-")}`}</small>}
      </summary>
      {open && lines.length > 0 && <pre>{lines.map((line) => <span class={lineKinds[line.charAt(0)]}>{`${line}\n`}</span>)}</pre>}
      {open && (change.note || lines.length === 0) && <p class="faint">{sentence(change.note ?? "it is deleted")}</p>}
    </details>
  );
}

function Group({ group: { from, clusters, objects, shownFor }, to, history }: { group: DiffGroup; to: string; history?: History }) {
  const revision = (name: string) => <><code>{name}</code><Marks of={history?.revisions.find((each) => each.name === name)} /></>;
  return (
    <section>
      <header>
        {from ? revision(from) : "Nothing"}
        <span class="faint">→</span>
        {revision(to)}
        <small title={clusters.join("\n")}>{`${count(objects.length, "object")} on ${listed(clusters, 3)}${shownFor ? `, as on ${shownFor}` : ""}`}</small>
      </header>
      {objects.map((change, i) => <Change key={keyOf(change)} change={change} early={i < mostUnfolded.objects} />)}
    </section>
  );
}

export function Diff({ resource, comparison, history }: { resource: Resource; comparison: Comparison; history?: History }) {
  const { value, error } = useAnswer("diff", { ...idOf(resource), ...comparison }, []);
  return (
    <div class="diff" aria-busy={!value && !error}>
      {!value && !error && <p class="nothing">Comparing the revisions…</p>}
      {error && <Notice tone="wait"><Words text={sentence(`the diff cannot be shown: ${error}`)} /></Notice>}
      {value?.groups.map((group) => <Group key={`${group.from} ${group.clusters[0]}`} group={group} to={comparison.to} history={history} />)}
      {value?.groups.length === 0 && <p class="nothing">{value.notes ? "No change to an object was found." : "No object changes."}</p>}
      {value?.notes?.map((note) => <Notice><Words text={sentence(note)} /></Notice>)}
    </div>
  );
}
