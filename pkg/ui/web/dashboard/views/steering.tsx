// The buttons that pause, resume, restart and undo. A dialog keeps the revision that was on the page when it opened, and the
// server refuses to resume or undo if another has come since.

import { useState } from "preact/hooks";
import { call } from "../api";
import { idOf } from "../format";
import { Action, useRefusal } from "../parts/action";
import { Confirm } from "../parts/dialog";
import type { History, Resource } from "../types";
import { Diff } from "./diff";
import { RevisionChoice } from "./marks";

interface AskProps {
  resource: Resource;
  history?: History;
  closed: () => void;
}

function Pause({ resource, closed }: AskProps) {
  return (
    <Confirm title={`Pause the rollout of ${resource.name}?`} verb="Pause" act={() => call("pause", idOf(resource))} closed={closed}>
      <p>No further cluster gets a new revision until the rollout is resumed. Scaling, failover and rollback continue.</p>
    </Confirm>
  );
}

function Resume({ resource, history, closed }: AskProps) {
  const [{ revision, summary }] = useState(resource);
  const pending = summary.updated < summary.clusters ? revision : undefined;
  return (
    <Confirm title={`Resume the rollout of ${resource.name}?`} wide={Boolean(pending)} verb="Resume" act={() => call("resume", { ...idOf(resource), revision })} closed={closed}>
      <p>This ends a pause or an undo. A failed revision is rolled out again, and failed Jobs run again.</p>
      {pending && <Diff resource={resource} comparison={{ to: pending }} history={history} />}
    </Confirm>
  );
}

function Restart({ resource, closed }: AskProps) {
  const [component, setComponent] = useState("");
  const { name, pool, components = [] } = resource;
  return (
    <Confirm title={`Restart ${name}?`} verb="Restart" act={() => call("restart", { ...idOf(resource), component })} closed={closed}>
      <p>{`A new revision replaces the ${pool ? "idle workers" : "pods"}, stage by stage.${pool ? "" : " Jobs do not run again."}`}</p>
      {components.length > 1 && (
        <label class="field">
          Component
          <select value={component} onChange={(event) => setComponent(event.currentTarget.value)}>
            <option value="">All</option>
            {components.map((each) => <option key={each.name}>{each.name}</option>)}
          </select>
        </label>
      )}
    </Confirm>
  );
}

function Undo({ resource, history, closed }: AskProps) {
  const [revision] = useState(resource.revision ?? "");
  const [to, setTo] = useState(history?.undoTo ?? "");
  const act = (): Promise<string> => call("undo", { ...idOf(resource), revision, to });
  return (
    <Confirm title={`Undo the newest revision of ${resource.name}?`} wide verb="Undo" drastic act={act} closed={closed}>
      <p>
        Every cluster leaves <code>{revision}</code> at once, skipping the stages. No Job runs again, and no CRD changes. The spec stays as it is,
        so {resource.name} is Stalled until the spec changes or the rollout is resumed.
      </p>
      <RevisionChoice label="Return to" among={history?.revisions.filter((each) => each.name !== revision) ?? []} value={to} set={setTo} />
      <Diff resource={resource} comparison={{ to }} history={history} />
    </Confirm>
  );
}

const dialogs = { Pause, Resume, Restart, Undo };

export function Steering({ resource, history, refusal }: { resource: Resource; history?: History; refusal: string | undefined }) {
  const [asked, ask] = useState<keyof typeof dialogs>();
  const undoRefusal = useRefusal("undo", resource);
  const { kind, paused, verdict, revision, rollout } = resource;
  const deleting = verdict === "Deleting" && "it is being deleted";
  const withdrawn = (rollout?.phase === "Undone" || rollout?.phase === "RolledBack") && "a restart would roll out the revision that was undone or rolled back";
  // The history comes from a separate call, and may be a moment behind the updates.
  const undoable = history?.undoTo && history.revisions.some((each) => each.newest && each.name === revision);
  const Asked = asked && dialogs[asked];
  return (
    <>
      {!paused && <Action look="pause" icon="pause" refusal={refusal} obstacle={deleting} act={() => ask("Pause")}>Pause…</Action>}
      {(paused || verdict === "Stalled" || verdict === "Degraded") && (
        <Action look="resume" icon="play" refusal={refusal} obstacle={deleting} act={() => ask("Resume")}>Resume…</Action>
      )}
      {kind !== "Monitor" && (
        <Action look="restart" icon="busy" refusal={refusal} obstacle={deleting || withdrawn || (!revision && "it has no valid revision")} act={() => ask("Restart")}>
          Restart…
        </Action>
      )}
      <Action look="undo" icon="undo" refusal={undoRefusal} obstacle={deleting || (!undoable && "there is no earlier revision")} act={() => ask("Undo")}>
        Undo…
      </Action>
      {Asked && <Asked resource={resource} history={history} closed={() => ask(undefined)} />}
    </>
  );
}
