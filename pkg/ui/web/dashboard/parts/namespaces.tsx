// The switcher of namespaces. A name can always be typed, since many users may not list namespaces.

import { useState } from "preact/hooks";
import { number, sentence } from "../format";
import { useAnswer } from "../hooks";
import { askedNamespace, everywhere, switchNamespace } from "../route";
import { byName, fleet } from "../store";
import { Notice, Words } from "./basics";
import { Close, Dialog } from "./dialog";
import { Icon } from "./icon";

const mostShown = 50;
const mostRecent = 10;
const validName = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

function recent(): string[] {
  return (localStorage.getItem("namespaces") ?? "").split(" ").filter((name) => validName.test(name));
}

function remember(...names: string[]): void {
  localStorage.setItem("namespaces", [...new Set([...names, ...recent()])].slice(0, mostRecent).join(" "));
}

const labelOf = (namespace: string): string => (namespace === everywhere ? "All namespaces" : namespace);

function Chooser({ current, closed }: { current: string; closed: () => void }) {
  const [typed, type] = useState("");
  const { value, error } = useAnswer("namespaces", {}, []);
  const complete = value !== undefined && !value.partial;
  const known = [...new Set([...(value?.names ?? []), ...(complete ? [] : [current, ...recent()])])].filter((name) => validName.test(name));
  const found = known.filter((name) => name.includes(typed)).sort((a, b) => Number(b === typed) - Number(a === typed) || byName(a, b));
  const unknown = validName.test(typed) && !known.includes(typed) && !value?.locked ? [typed] : [];
  // Enter takes the first choice, which has to be the typed name unless all names are known.
  const named = complete ? [...found.slice(0, mostShown), ...unknown] : [...unknown, ...found];
  const choices = typed || value?.locked ? named : [everywhere, ...named];
  const choose = (namespace: string): void => {
    remember(namespace, current);
    closed();
    switchNamespace(namespace);
  };
  const onKey = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && typed && choices[0]) {
      event.preventDefault();
      choose(choices[0]);
    }
  };
  return (
    <Dialog title="Namespace" closed={closed}>
      <input aria-label="Namespace" placeholder="Type a name" spellcheck={false} onInput={(event) => type(event.currentTarget.value.trim())} onKeyDown={onKey} />
      <div class="options">
        {choices.map((namespace) => (
          <button key={namespace} data-name={namespace} aria-current={namespace === current} onClick={() => choose(namespace)}>
            {labelOf(namespace)}
            {namespace === current && <Icon name="good" />}
          </button>
        ))}
      </div>
      {found.length > mostShown && <p>{`Type to find the other ${number(found.length - mostShown)}.`}</p>}
      {typed && choices.length === 0 && <p>No namespace has such a name.</p>}
      {value?.partial && <Notice icon="lock">You may not list namespaces. Type the name of one that you have rights in.</Notice>}
      {value?.locked && <Notice icon="lock"><Words text="This dashboard was started with `--lock-namespace`." /></Notice>}
      {error && <Notice tone="bad">{sentence(error)}</Notice>}
      <footer>
        <Close>Close</Close>
      </footer>
    </Dialog>
  );
}

export function NamespaceSwitcher() {
  const [open, setOpen] = useState(false);
  const current = fleet.link.server ? (fleet.link.namespace ?? everywhere) : askedNamespace();
  return (
    <>
      <button id="namespace" title="Switch the namespace (n)" onClick={() => setOpen(true)}>
        <span class="name">
          <small>Namespace</small>
          <strong>{labelOf(current) || "…"}</strong>
        </span>
        <Icon name="choose" />
      </button>
      {open && <Chooser current={current} closed={() => setOpen(false)} />}
    </>
  );
}
