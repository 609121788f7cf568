// A rollout's stages and history, and the buttons to approve and undo. A dialog keeps the revision that was on the page when it
// opened, and the server refuses the call if another has come since.

import { useState } from "preact/hooks";
import { call } from "../api";
import { count, idOf, keyOf, number, sentence, span } from "../format";
import type { Answer } from "../hooks";
import { Badge, Bar, Card, Notice, Words } from "../parts/basics";
import { Confirm } from "../parts/dialog";
import { Icon } from "../parts/icon";
import { List } from "../parts/paging";
import { unlisted } from "../parts/scope";
import { stateOf } from "../states";
import { fleet, isLive } from "../store";
import type { History, Resource, Revision, Stage } from "../types";

function StageCard({ stage, place, approve }: { stage: Stage; place: number; approve: () => void }) {
  const state = stateOf(stage.phase);
  return (
    <li data-name={stage.name} data-tone={state.tone}>
      <header>
        <strong><span class="faint">{place}</span> {stage.name}</strong>
        <Badge state={state} />
      </header>
      <Bar portions={[["good", stage.ready], [state.tone === "bad" ? "bad" : "busy", stage.updated - stage.ready]]} whole={stage.clusters} />
      <p>{`${number(stage.updated)} of ${count(stage.clusters, "cluster")} updated, ${number(stage.ready)} ready`}</p>
      {stage.phase === "AwaitingApproval" ? (
        <button class="primary approve" disabled={!isLive()} onClick={approve}>
          <Icon name="good" />
          Approve
        </button>
      ) : (
        stage.message && <p><Words text={sentence(stage.message)} /></p>
      )}
    </li>
  );
}

export function Rollout({ resource }: { resource: Resource }) {
  const [asked, ask] = useState<{ revision: string; stage: Stage }>();
  const { rollout } = resource;
  const stages = rollout?.stages ?? [];
  return (
    <>
      {rollout && (stages.length > 0 || rollout.phase !== "Complete") && (
        <Card id="rollout" title={<>Rollout of <code>{rollout.revision}</code></>} tools={<Badge state={stateOf(rollout.phase)} />}>
          {rollout.message && (rollout.phase !== "Progressing" || stages.length === 0) && <p class="lead"><Words text={sentence(rollout.message)} /></p>}
          <ol class="stages">
            {stages.map((stage, i) => <StageCard key={stage.name} stage={stage} place={i + 1} approve={() => ask({ revision: rollout.revision, stage })} />)}
          </ol>
        </Card>
      )}
      {asked && (
        <Confirm
          title={`Approve the stage ${asked.stage.name}?`}
          verb="Approve"
          act={() => call("approve", { ...idOf(resource), revision: asked.revision, stage: asked.stage.name })}
          closed={() => ask(undefined)}
        >
          <p>
            Revision <code>{asked.revision}</code> of {resource.name} goes on to {count(asked.stage.clusters, "cluster")}. The approval counts for no other
            revision.
          </p>
        </Confirm>
      )}
    </>
  );
}

export function Undo({ resource, history }: { resource: Resource; history?: History }) {
  const [asked, ask] = useState<{ revision: string; to: string; choices: Revision[] }>();
  const { revision } = resource;
  const choices = history?.revisions.filter((each) => each.name !== revision) ?? [];
  // The history comes from a separate call, and may be a moment behind the updates.
  const to = history?.revisions.some((each) => each.newest && each.name === revision) ? history.undoTo : undefined;
  return (
    <>
      <button id="undo" disabled={!isLive() || !to} title={to ? undefined : "There is no earlier revision to show"} onClick={() => revision && to && ask({ revision, to, choices })}>
        <Icon name="undo" />
        Undo…
      </button>
      {asked && (
        <Confirm
          title={`Undo the newest revision of ${resource.name}?`}
          verb="Undo"
          drastic
          act={() => call("undo", { ...idOf(resource), revision: asked.revision, to: asked.to })}
          closed={() => ask(undefined)}
        >
          <p>
            Every cluster leaves <code>{asked.revision}</code> at once, skipping the stages. The spec stays as it is, so {resource.name} is Stalled until the spec
            changes or the rollout is resumed.
          </p>
          <label class="field">
            Return to
            <select value={asked.to} onChange={(event) => ask({ ...asked, to: event.currentTarget.value })}>
              {asked.choices.map((each) => <option value={each.name}>{[`${each.name}, number ${each.number}`, ...marksOf(each)].join(", ")}</option>)}
            </select>
          </label>
        </Confirm>
      )}
    </>
  );
}

function marksOf(revision: Revision): string[] {
  return (["newest", "good", "failed", "undone"] as const).filter((mark) => revision[mark]);
}

export function Revisions({ resource, history }: { resource: Resource; history: Answer<History> }) {
  const shares = [...fleet.sharesOf(keyOf(resource)).values()];
  const tones: Partial<Record<string, string>> = { good: "good", failed: "bad", undone: "wait" };
  const row = (revision: Revision) => (
    <tr key={revision.name}>
      <td class="whole"><span class="faint">{revision.number}</span> <span class="mono">{revision.name}</span></td>
      <td class="whole">{span(Date.now() - Date.parse(revision.created))}</td>
      <td>{number(shares.filter((share) => share.revision === revision.name).length)}</td>
      <td><div class="chips">{marksOf(revision).map((mark) => <span data-tone={tones[mark]}>{mark}</span>)}</div></td>
    </tr>
  );
  const headings = ["Revision", "Age", unlisted(resource) > 0 ? "Listed clusters" : "Clusters", ""];
  return (
    <Card id="revisions" title="History">
      {history.value && <List items={history.value.revisions} noun="revisions" size={5} headings={headings} row={row} />}
      {history.error && <Notice><Words text={sentence(history.error)} /></Notice>}
    </Card>
  );
}
