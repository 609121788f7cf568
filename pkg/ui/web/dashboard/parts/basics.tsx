// The pieces that all views are made of. Text is only ever a child or an attribute, so it stays text.

import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { moment, span, withLocalTimes } from "../format";
import { listLink } from "../route";
import type { State, Tone } from "../states";
import { Icon, type IconName } from "./icon";

export interface Parent {
  children?: ComponentChildren;
}

export function Badge({ state }: { state: State }) {
  return (
    <span class="badge" data-tone={state.tone}>
      <Icon name={state.tone} />
      {state.word}
    </span>
  );
}

/** A message, with what it has in backticks set as code, and its times local. */
export function Words({ text }: { text?: string }) {
  return <>{text?.split(/`([^`]+)`/).map((piece, i) => (i % 2 === 1 ? <code>{piece}</code> : withLocalTimes(piece)))}</>;
}

export function Ago({ time }: { time: string }) {
  return <time dateTime={time} title={moment(time)}>{span(Date.now() - Date.parse(time))}</time>;
}

export function Due({ time }: { time: string }) {
  return (
    <time class="name" dateTime={time}>
      <span>in {span(Date.parse(time) - Date.now())}</span>
      <small>{moment(time)}</small>
    </time>
  );
}

interface HeadingProps extends Parent {
  title: string;
  about: ComponentChildren;
  state?: State;
  /** The way back: to a section's list, or to another page. */
  back?: [view: string, name: string];
  up?: [href: string, name: string];
}

export function Heading({ title, about, state, back, up = back && [listLink(back[0]), back[1]], children }: HeadingProps) {
  useEffect(() => void (document.title = `${title} - nave`), [title]);
  return (
    <header class="heading">
      <div>
        {up && (
          <a class="back" href={up[0]}>
            <Icon name="back" />
            {up[1]}
          </a>
        )}
        <div class="title">
          <h1>{title}</h1>
          {state && <Badge state={state} />}
        </div>
        <p>{about}</p>
      </div>
      <div class="tools">{children}</div>
    </header>
  );
}

export function Card({ id, title, tools, children }: Parent & { id?: string; title?: ComponentChildren; tools?: ComponentChildren }) {
  return (
    <section class="card" id={id}>
      {title && (
        <header>
          <h2>{title}</h2>
          <div class="tools">{tools}</div>
        </header>
      )}
      {children}
    </section>
  );
}

export function Figure({ label, value, of, children }: Parent & { label: string; value: string; of?: string }) {
  return (
    <div class="card figure">
      <h2>{label}</h2>
      <p class="value">
        {value} <small>{of}</small>
      </p>
      {children}
    </div>
  );
}

export function Notice({ tone = "plain", icon, children }: Parent & { tone?: Tone; icon?: IconName }) {
  return (
    <div class="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={icon ?? (tone === "plain" ? "info" : "alert")} />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ icon, title, command, children }: Parent & { icon: IconName; title: string; command?: string }) {
  return (
    <div class="card empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
      {command && <code>{command}</code>}
    </div>
  );
}

export type Portion = [tone: Tone | "accent", amount: number];

/** A bar of portions of a whole. The numbers are always beside it in words. */
export function Bar({ portions, whole }: { portions: Portion[]; whole: number }) {
  return (
    <div class="bar" aria-hidden="true">
      {portions.map(([tone, amount]) => amount > 0 && <span data-tone={tone} style={{ width: `${Math.min((100 * amount) / whole, 100)}%` }} />)}
    </div>
  );
}

export function Table({ headings, children }: Parent & { headings: string[] }) {
  return (
    <div class="scroll">
      <table class="list">
        <thead>
          <tr>
            {headings.map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Message({ text }: { text?: string }) {
  return (
    <td class="message">
      <Words text={text} />
    </td>
  );
}

export function Filter({ label, value, set }: { label: string; value: string; set: (value: string) => void }) {
  return (
    <label class="filter">
      <Icon name="search" />
      <input type="search" aria-label={label} placeholder={label} spellcheck={false} value={value} onInput={(event) => set(event.currentTarget.value)} />
    </label>
  );
}
