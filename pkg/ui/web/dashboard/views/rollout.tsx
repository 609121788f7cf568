// A rollout's stages, and the button to approve one. Its dialog keeps the revision that was on the page when it opened, and the
// server refuses the call if another has come since.

import { useState } from "preact/hooks";
import { call } from "../api";
import { count, idOf, number, sentence } from "../format";
import { Action } from "../parts/action";
import { Badge, Bar, Card, Words } from "../parts/basics";
import { Confirm } from "../parts/dialog";
import { stageState, type State, stateOf } from "../states";
import type { History, Resource, Stage } from "../types";
import { Diff } from "./diff";

interface StageProps {
  stage: Stage;
  state: State;
  place: number;
  refusal: string | undefined;
  approve: () => void;
}

function StageCard({ stage, state, place, refusal, approve }: StageProps) {
  return (
    <li data-name={stage.name} data-tone={state.tone}>
      <header>
        <strong><span class="faint">{place}</span> {stage.name}</strong>
        <Badge state={state} />
      </header>
      <Bar portions={[["good", stage.ready], [state.tone === "bad" ? "bad" : "busy", stage.updated - stage.ready]]} whole={stage.clusters} />
      <p>{`${number(stage.updated)} of ${count(stage.clusters, "cluster")} updated, ${number(stage.ready)} ready`}</p>
      {stage.phase === "AwaitingApproval" ? (
        <Action look="primary approve" icon="good" refusal={refusal} act={approve}>Approve…</Action>
      ) : (
        stage.message && <p><Words text={sentence(stage.message)} /></p>
      )}
    </li>
  );
}

export function Rollout({ resource, history, refusal }: { resource: Resource; history?: History; refusal: string | undefined }) {
  const [asked, ask] = useState<{ revision: string; stage: Stage }>();
  const { rollout } = resource;
  const stages = rollout?.stages ?? [];
  const gated = rollout?.phase === "Progressing" && stages.some((stage) => stage.phase === "AwaitingApproval");
  const message = rollout?.message ?? (rollout?.phase === "Paused" && "a new revision will wait until the rollout is resumed");
  return (
    <>
      {rollout && (stages.length > 0 || rollout.phase !== "Complete") && (
        <Card id="rollout" title={<>Rollout of <code>{rollout.revision}</code></>} tools={<Badge state={stateOf(gated ? "AwaitingApproval" : rollout.phase)} />}>
          {message && (rollout.phase !== "Progressing" || stages.length === 0) && <p class="lead"><Words text={sentence(message)} /></p>}
          <ol class="stages">
            {stages.map((stage, i) => (
              <StageCard key={stage.name} stage={stage} state={stageState(stage, resource)} place={i + 1} refusal={refusal} approve={() => ask({ revision: rollout.revision, stage })} />
            ))}
          </ol>
        </Card>
      )}
      {asked && (
        <Confirm
          title={`Approve the stage ${asked.stage.name}?`}
          wide
          verb="Approve"
          act={() => call("approve", { ...idOf(resource), revision: asked.revision, stage: asked.stage.name })}
          closed={() => ask(undefined)}
        >
          <p>
            Revision <code>{asked.revision}</code> of {resource.name} goes on to {count(asked.stage.clusters, "cluster")}. The approval counts for no other
            revision.
          </p>
          <Diff resource={resource} comparison={{ to: asked.revision, stage: asked.stage.name }} history={history} />
        </Confirm>
      )}
    </>
  );
}
