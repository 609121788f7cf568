import { useEffect, useRef, useState } from "preact/hooks";
import { call, causeOf } from "./api";
import { isLive } from "./store";
import type { Calls } from "./types";

export interface Answer<T> {
  value?: T;
  error?: string;
}

/**
 * Makes a call, and again when one of the causes changes. The pause between calls grows with the time that they
 * take, so that a large and busy fleet is not asked all the time.
 */
export function useAnswer<Name extends keyof Calls>(name: Name, request: Calls[Name][0], causes: unknown[]): Answer<Calls[Name][1]> {
  const question = JSON.stringify(request);
  const [answer, setAnswer] = useState<Answer<Calls[Name][1]> & { question?: string }>({});
  const ask = useRef(() => {});
  useEffect(() => {
    const leaving = new AbortController();
    let [busy, wanted] = [false, false];
    ask.current = async () => {
      wanted = true;
      if (busy) {
        return;
      }
      for (busy = true; wanted && !leaving.signal.aborted; ) {
        wanted = false;
        const began = performance.now();
        const outcome = await call(name, request, leaving.signal).then(
          (value) => ({ value }),
          (failure: unknown) => ({ error: causeOf(failure) }),
        );
        if (!leaving.signal.aborted) {
          setAnswer({ ...outcome, question });
        }
        await new Promise((resume) => setTimeout(resume, Math.min(1000 + 10 * (performance.now() - began), 30_000)));
      }
      busy = false;
    };
    return () => leaving.abort();
  }, [question]);
  useEffect(() => {
    if (isLive()) {
      ask.current();
    }
  }, [question, isLive(), ...causes]);
  return answer.question === question ? answer : {};
}

/** The current time, updated each second. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}

/** Whether a few seconds have passed. What a call has created appears in the updates a moment after the call has returned. */
export function useOverdue(): boolean {
  const [overdue, setOverdue] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setOverdue(true), 3000);
    return () => clearTimeout(timer);
  }, []);
  return overdue;
}

/** A number that grows every few seconds while the page is visible, as a cause for asking what no watch covers. */
export function useBeat(seconds: number): number {
  const [beat, setBeat] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setBeat((last) => last + 1), 1000 * seconds);
    return () => clearInterval(timer);
  }, []);
  return beat;
}
