import { useEffect, useState } from "preact/hooks";
import { call, terminalLink } from "../api";
import { sentence, span } from "../format";
import { Badge, Empty, Words } from "../parts/basics";
import { Confirm } from "../parts/dialog";
import { List } from "../parts/paging";
import { Missing, Name } from "../parts/scope";
import { stateOf } from "../states";
import { fleet, isLive } from "../store";
import type { Session } from "../types";

export function Sessions({ sessions, filter }: { sessions: Session[]; filter: string }) {
  const [doomed, doom] = useState<Session>();
  const row = (session: Session) => {
    const { namespace, name, phase, expiresAt } = session;
    const active = phase === "Active" && !session.silent;
    return (
      <tr key={session.uid} data-name={name}>
        <td><Name of={session} /></td>
        <td>
          <Badge state={stateOf(session.silent ? "Unknown" : phase)} />
          {!active && <p class="cause"><Words text={session.message} /></p>}
        </td>
        <td>{session.pool}</td>
        <td class="whole">{session.cluster}</td>
        <td class="whole">{active && expiresAt && `in ${span(Date.parse(expiresAt) - Date.now())}`}</td>
        <td>
          <div class="tools">
            {active && <a class="button" href={`#/pools/${namespace}/${name}`} target="_blank" aria-label={`Open ${name}`} data-stop>Open</a>}
            <button class="end" aria-label={`Delete ${name}`} disabled={!isLive()} onClick={() => doom(session)}>Delete…</button>
          </div>
        </td>
      </tr>
    );
  };
  return (
    <>
      <List items={sessions} noun="Sessions" size={10} filter={filter} headings={["Session", "State", "Pool", "Cluster", "Expires", ""]} row={row} />
      {doomed && (
        <Confirm
          title={`Delete the Session ${doomed.name}?`}
          verb="Delete"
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
  // A new Session appears in the updates a moment after the call has returned its name.
  const [overdue, setOverdue] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setOverdue(true), 3000);
    return () => clearTimeout(timer);
  }, []);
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
