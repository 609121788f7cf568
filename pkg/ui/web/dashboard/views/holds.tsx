// What a revision waits for on some clusters, who has approved it, and the button to approve it for those clusters.

import { useState } from "preact/hooks";
import { call } from "../api";
import { idOf, listed, sentence } from "../format";
import { Action, useRefusal } from "../parts/action";
import { Badge, Card, Words } from "../parts/basics";
import { Confirm } from "../parts/dialog";
import { List } from "../parts/paging";
import { stateOf } from "../states";
import type { Approval, History, Hold, Resource } from "../types";
import { Diff } from "./diff";

function approvalRow({ revision, stage, clusters = [], by }: Approval) {
  return (
    <tr key={[revision, stage, by, ...clusters].join(" ")}>
      <td title={clusters.join("\n")}>{stage ? `Stage ${stage}` : listed(clusters, 3)}</td>
      <td class="mono">{revision}</td>
      <td>{by ?? <span class="faint">An unnamed user</span>}</td>
    </tr>
  );
}

function Holds({ resource, holds, ask }: { resource: Resource; holds: Hold[]; ask: (hold: Hold) => void }) {
  const refusal = useRefusal("approve", resource);
  const row = (hold: Hold) => (
    <tr key={`${hold.revision} ${hold.message}`} data-reason={hold.reason}>
      <td title={hold.clusters.join("\n")}><strong>{listed(hold.clusters, 3)}</strong></td>
      <td class="mono">{hold.revision}</td>
      <td><Badge state={stateOf(hold.reason)} /></td>
      <td>
        {hold.reason === "AwaitingApproval" ? (
          <Action look="primary approve" icon="good" refusal={refusal} act={() => ask(hold)}>Approve…</Action>
        ) : (
          <Words text={sentence(`the cluster ${hold.message}`)} />
        )}
      </td>
    </tr>
  );
  return (
    <Card id="holds" title="Held back">
      <List items={holds} noun="holds" size={10} headings={["Clusters", "Revision", "Reason", ""]} row={row} />
    </Card>
  );
}

export function Gates({ resource, history }: { resource: Resource; history?: History }) {
  const [asked, ask] = useState<Hold>();
  const { holds, approvals } = resource;
  return (
    <>
      {holds && <Holds resource={resource} holds={holds} ask={ask} />}
      {approvals && (
        <Card id="approvals" title="Approvals">
          <List items={approvals} noun="approvals" size={5} headings={["For", "Revision", "By"]} row={approvalRow} />
        </Card>
      )}
      {asked && (
        <Confirm
          title={`Approve ${resource.name} for ${listed(asked.clusters, 3)}?`}
          wide
          verb="Approve"
          act={() => call("approve", { ...idOf(resource), revision: asked.revision, clusters: asked.clusters })}
          closed={() => ask(undefined)}
        >
          <p>The approval is recorded in your name. It counts for revision <code>{asked.revision}</code>, in this rollout only.</p>
          <Diff resource={resource} comparison={{ to: asked.revision, clusters: asked.clusters }} history={history} />
        </Confirm>
      )}
    </>
  );
}
