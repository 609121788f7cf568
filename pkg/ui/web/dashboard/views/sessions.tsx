import { useEffect, useState } from "preact/hooks";
import { call, terminalLink } from "../api";
import { sentence } from "../format";
import { useOverdue } from "../hooks";
import { Action, useRefusal } from "../parts/action";
import { Badge, Due, Empty, Words } from "../parts/basics";
import { Confirm } from "../parts/dialog";
import { List } from "../parts/paging";
import { Missing, Name } from "../parts/scope";
import { sessionState } from "../states";
import { fleet } from "../store";
import type { Session } from "../types";

function Tools({ session: { namespace, name }, active, doom }: { session: Session; active: boolean; doom: () => void }) {
  const id = { kind: "Session", namespace, name };
  const [attachRefusal, endRefusal] = [useRefusal("attach", id), useRefusal("end", id)];
  return (
    <div class="tools">
      {active && <Action look="attach" label={`Open ${name}`} refusal={attachRefusal} act={() => window.open(`#/pools/${namespace}/${name}`)}>Open</Action>}
      <Action look="end" label={`End ${name}`} refusal={endRefusal} act={doom}>End…</Action>
    </div>
  );
}

export function Sessions({ sessions, filter }: { sessions: Session[]; filter: string }) {
  const [doomed, doom] = useState<Session>();
  const row = (session: Session) => {
    const { name, phase, expiresAt } = session;
    const active = phase === "Active" && !session.silent;
    return (
      <tr key={session.uid} data-name={name} data-stop tabIndex={-1}>
        <td><Name of={session} /></td>
        <td>
          <Badge state={sessionState(session)} />
          {!active && <p class="cause"><Words text={session.message} /></p>}
        </td>
        <td>{session.pool}</td>
        <td class="whole">{session.cluster}</td>
        <td class="whole">{active && expiresAt && <Due time={expiresAt} />}</td>
        <td><Tools session={session} active={active} doom={() => doom(session)} /></td>
      </tr>
    );
  };
  return (
    <>
      <List items={sessions} noun="Sessions" size={10} filter={filter} headings={["Session", "State", "Pool", "Cluster", "Expires", ""]} row={row} />
      {doomed && (
        <Confirm
          title={`End the Session ${doomed.name}?`}
          verb="End"
          drastic
          act={() => call("end", { namespace: doomed.namespace, name: doomed.name, uid: doomed.uid })}
          closed={() => doom(undefined)}
        >
          <p>Its terminals close, and its worker is deleted with all its files.</p>
        </Confirm>
      )}
    </>
  );
}

/** Waits for a Session's worker, and then goes to its terminal. */
export function SessionView({ id }: { id: string }) {
  const session = fleet.sessions.get(id);
  const link = session?.phase === "Active" && terminalLink(session);
  const overdue = useOverdue();
  useEffect(() => void (link && location.replace(link)), [link]);
  if (!session && overdue) {
    return <Missing kind="Session" id={id} view="pools" />;
  }
  const ended = session?.phase === "Failed" || session?.phase === "Expired";
  return (
    <Empty icon={ended ? "alert" : "wait"} title={ended ? "The Session has ended" : "Waiting for a worker"}>
      <Words text={session && sentence(session.message)} />
    </Empty>
  );
}
