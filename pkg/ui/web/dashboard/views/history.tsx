// A resource's revisions, and what each has changed.

import { useState } from "preact/hooks";
import { keyOf, number, sentence } from "../format";
import type { Answer } from "../hooks";
import { Action } from "../parts/action";
import { Ago, Card, Notice, Words } from "../parts/basics";
import { Close, Dialog } from "../parts/dialog";
import { List } from "../parts/paging";
import { unlisted } from "../parts/scope";
import { fleet } from "../store";
import type { History, Resource, Revision } from "../types";
import { Diff } from "./diff";
import { Marks, RevisionChoice } from "./marks";

export function Revisions({ resource, history }: { resource: Resource; history: Answer<History> }) {
  const [asked, ask] = useState<{ from: string; to: string }>();
  const shares = [...fleet.sharesOf(keyOf(resource)).values()];
  const revisions = history.value?.revisions ?? [];
  const row = (revision: Revision) => {
    const before = revisions.find((each) => each.number < revision.number);
    const show = (): void => before && ask({ from: before.name, to: revision.name });
    return (
      <tr key={revision.name} data-name={revision.name}>
        <td>
          <div class="whole"><span class="faint">{revision.number}</span> <span class="mono">{revision.name}</span></div>
          <Marks of={revision} />
        </td>
        <td class="whole"><Ago time={revision.created} /></td>
        <td>{number(shares.filter((share) => share.revision === revision.name).length)}</td>
        <td>
          <div class="tools">
            <Action look="compare" label={`Diff of ${revision.name}`} refusal="" obstacle={!before && "no earlier revision is kept"} act={show}>Diff</Action>
          </div>
        </td>
      </tr>
    );
  };
  const headings = ["Revision", "Age", unlisted(resource) > 0 ? "Listed clusters" : "Clusters", ""];
  return (
    <Card id="revisions" title="History">
      {history.value && <List items={revisions} noun="revisions" size={5} headings={headings} row={row} />}
      {history.error && <Notice><Words text={sentence(history.error)} /></Notice>}
      {asked && (
        <Dialog title={`Revision ${asked.to} of ${resource.name}`} wide closed={() => ask(undefined)}>
          <RevisionChoice label="Compared with" among={revisions.filter((each) => each.name !== asked.to)} value={asked.from} set={(from) => ask({ ...asked, from })} />
          <Diff resource={resource} comparison={asked} history={history.value} />
          <footer>
            <Close>Close</Close>
          </footer>
        </Dialog>
      )}
    </Card>
  );
}
