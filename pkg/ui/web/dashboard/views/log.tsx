// The log of some of a resource's pods, as it is written.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { listen } from "../api";
import { moment, number, sentence } from "../format";
import { Notice, Words } from "../parts/basics";
import { Coloured } from "../parts/coloured";
import { isLive } from "../store";
import type { LogBatch, LogLine, LogSource } from "../types";

const maxLines = 1000;
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

interface Followed {
  lines: LogLine[];
  /** How many lines have scrolled out. */
  dropped: number;
  gap?: string;
  end?: string;
}

function useLog({ kind, namespace, name, cluster, component, podNamespace, pod, container, previous }: LogSource): [Followed, () => void] {
  const fields = Object.entries({ kind, namespace, name, cluster, component, podNamespace, pod, container, previous: previous ? "true" : "" });
  const query = String(new URLSearchParams(fields.flatMap(([field, value]) => (value ? [[field, value]] : []))));
  const [log, setLog] = useState<Followed>({ lines: [], dropped: 0 });
  const [tries, setTries] = useState(0);
  useEffect(() => {
    if (!isLive()) {
      return undefined;
    }
    setLog({ lines: [], dropped: 0 });
    const heard = ({ lines = [], gap, error }: LogBatch): void =>
      setLog((last) => {
        const all = [...last.lines, ...lines];
        const excess = Math.max(all.length - maxLines, 0);
        return { lines: all.slice(excess), dropped: last.dropped + excess, gap, end: error };
      });
    // The log from before a restart is whole when it ends.
    const ended = (): void => setLog((last) => ({ ...last, end: last.end ?? (previous ? undefined : "the connection has ended") }));
    return listen(`logs?${query}`, heard, ended);
  }, [query, tries, isLive()]);
  return [log, () => setTries(tries + 1)];
}

interface LogProps {
  source: LogSource;
  /** Says whose log it is, for a screen reader. */
  label: string;
  /** The command that prints the whole log. */
  command: string;
  /** The end of the log as a status keeps it, which is shown while the pods give no line. */
  kept?: string;
}

export function Log({ source, label, command, kept }: LogProps) {
  const [{ lines, dropped, gap, end }, retry] = useLog(source);
  const screen = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) {
      screen.current?.scrollTo(0, screen.current.scrollHeight);
    }
  }, [lines]);
  const scrolled = ({ currentTarget: at }: { currentTarget: HTMLElement }): void => {
    following.current = at.scrollHeight - at.scrollTop - at.clientHeight < 24;
  };
  const sourceOf = (line?: LogLine): string => [line?.pod, line?.container].filter(Boolean).join("/");
  return (
    <>
      {(end ?? gap) && (
        <Notice tone="wait">
          <Words text={sentence(end ? `The log has stopped updating: ${end}` : `The log may be incomplete. ${gap}`)} />{" "}
          {end && <button class="link" onClick={retry}>Try again</button>}
        </Notice>
      )}
      <div class="log" ref={screen} role="log" aria-label={`Log of ${label}`} tabIndex={0} onScroll={scrolled}>
        {lines.length === maxLines && (
          <p class="aside">
            The last {number(maxLines)} lines. <code>{command}</code> prints all.
          </p>
        )}
        {lines.map((line, i) => (
          <div key={dropped + i}>
            {sourceOf(line) !== sourceOf(lines[i - 1]) && <p class="aside">{sourceOf(line)}</p>}
            <p class="line"><time title={moment(line.time)}>{clock.format(new Date(line.time))}</time><Coloured text={line.text} /></p>
          </div>
        ))}
        {lines.length === 0 && <p class="aside">{kept ? "The end of the log, as the status keeps it:" : "No lines so far."}</p>}
        {lines.length === 0 && kept && <p class="line"><Coloured text={kept} /></p>}
      </div>
    </>
  );
}
