// The log of one step, as it is written.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { listen } from "../api";
import { number, sentence } from "../format";
import { Notice, Words } from "../parts/basics";
import { isLive } from "../store";
import type { LogBatch, LogLine, Run, Step } from "../types";

const maxLines = 1000;
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

interface Followed {
  lines: LogLine[];
  /** How many lines have scrolled out. */
  dropped: number;
  gap?: string;
  end?: string;
}

function useLog({ namespace, name }: Run, step: string): [Followed, () => void] {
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
    const ended = (): void => setLog((last) => ({ ...last, end: last.end ?? "the connection has ended" }));
    return listen(`logs?${new URLSearchParams({ namespace, name, step })}`, heard, ended);
  }, [tries, isLive()]);
  return [log, () => setTries(tries + 1)];
}

export function Log({ run, step }: { run: Run; step: Step }) {
  const [{ lines, dropped, gap, end }, retry] = useLog(run, step.name);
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
      <div id="log" ref={screen} role="log" aria-label={`Log of ${step.name}`} tabIndex={0} onScroll={scrolled}>
        {lines.length === maxLines && (
          <p class="aside">
            The last {number(maxLines)} lines. <code>{`nave logs workflowrun/${run.name} -n ${run.namespace} --step ${step.name}`}</code> prints all.
          </p>
        )}
        {lines.map((line, i) => (
          <div key={dropped + i}>
            {sourceOf(line) !== sourceOf(lines[i - 1]) && <p class="aside">{sourceOf(line)}</p>}
            <p class="line"><time>{clock.format(new Date(line.time))}</time><span>{line.text}</span></p>
          </div>
        ))}
        {lines.length === 0 && <p class="aside">{step.log ? "The end of the log, as the run's status keeps it:" : "No lines so far."}</p>}
        {lines.length === 0 && step.log && <p class="line"><span>{step.log}</span></p>}
      </div>
    </>
  );
}
