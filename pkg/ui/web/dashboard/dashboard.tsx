// The page's frame: navigation, the state of the connection, and the view that the address names.

import { render } from "preact";
import { useState } from "preact/hooks";
import { adoptToken } from "./api";
import { concerns } from "./concerns";
import { number, sentence } from "./format";
import { onKey, shortcuts } from "./keys";
import { Empty, Notice, Words } from "./parts/basics";
import { Close, Dialog } from "./parts/dialog";
import { Icon } from "./parts/icon";
import { NamespaceSwitcher } from "./parts/namespaces";
import { askedNamespace, onMove, rememberList, route } from "./route";
import { barrier, connect, connection, fleet, isLive } from "./store";
import { restoreTheme, switchTheme } from "./theme";
import { Attention } from "./views/attention";
import { ClusterView } from "./views/cluster";
import { Clusters } from "./views/clusters";
import { Grid } from "./views/grid";
import { Pools } from "./views/pools";
import { ResourceView } from "./views/resource";
import { RunView } from "./views/run";
import { Runs } from "./views/runs";
import { SessionView } from "./views/sessions";
import { Usage } from "./views/usage";
import "./styles/theme.css";
import "./styles/frame.css";
import "./styles/parts.css";
import "./styles/tables.css";
import "./styles/views.css";
import "./styles/code.css";

const sections = [
  { name: "attention", label: "Attention", All: Attention, One: undefined, size: () => concerns().length },
  { name: "clusters", label: "Clusters", All: Clusters, One: ClusterView, size: () => fleet.clusters.size },
  { name: "resources", label: "Resources", All: Grid, One: ResourceView, size: () => fleet.resources.size },
  { name: "runs", label: "Runs", All: Runs, One: RunView, size: () => fleet.runs.size },
  { name: "pools", label: "Pools", All: Pools, One: SessionView, size: () => fleet.resources.all.filter((each) => each.pool).length },
  { name: "usage", label: "Usage", All: Usage, One: undefined, size: () => 0 },
] as const;

type Section = (typeof sections)[number];

function Help() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button id="help" class="square" title="Keys (?)" aria-label="Show the keys" onClick={() => setOpen(true)}>
        <Icon name="keys" />
      </button>
      {open && (
        <Dialog title="Keys" closed={() => setOpen(false)}>
          <dl class="keys">
            {shortcuts.map(([keys, effect]) => (
              <div>
                <dt>{keys.map((key) => <kbd>{key}</kbd>)}</dt>
                <dd>{effect}</dd>
              </div>
            ))}
          </dl>
          <footer>
            <Close>Close</Close>
          </footer>
        </Dialog>
      )}
    </>
  );
}

function Size({ of }: { of: number }) {
  return of > 0 ? <small>{number(of)}</small> : null;
}

function Sidebar({ current }: { current: Section }) {
  const starting = connection === "connecting" || (isLive() && fleet.link.loading);
  const [tone, word] = starting ? ["busy", "Connecting"] : !isLive() ? ["bad", "Not live"] : fleet.link.idle ? ["wait", "Hub idle"] : ["good", "Live"];
  return (
    <aside>
      <div class="brand">
        <img src="icon.svg" alt="" />
        nave
      </div>
      {connection !== "refused" && <NamespaceSwitcher />}
      <nav aria-label="Views">
        {sections.map(({ name, label, size }) => (
          <a href={`#/${name}`} data-name={name} aria-current={name === current.name ? "page" : undefined}>
            <Icon name={name} />
            {label}
            <Size of={size()} />
          </a>
        ))}
      </nav>
      {fleet.link.server && (
        <dl class="scope">
          <dt>Hub</dt>
          <dd>{fleet.link.server.replace("https://", "")}</dd>
        </dl>
      )}
      <footer>
        <span id="link" role="status" data-tone={tone}>
          {word}
        </span>
        <Help />
        <button id="theme" class="square" title="Light or dark (t)" aria-label="Switch between light and dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
      </footer>
    </aside>
  );
}

function Trouble() {
  const { lost, idle, loading } = fleet.link;
  const outdated = loading ? "" : " The page shows the last known state.";
  if (connection === "closed") {
    return (
      <Notice tone="bad">
        <strong>Not live.</strong> <Words text={`The connection to \`nave ui\` is lost.${outdated} If it has ended, start it again and open its new link.`} />
      </Notice>
    );
  }
  if (lost) {
    return (
      <Notice tone="bad">
        <strong>The connection to the hub is lost.</strong>
        {outdated} The page catches up by itself.
        <p class="faint">{sentence(lost)}</p>
      </Notice>
    );
  }
  return !idle ? null : (
    <Notice tone="wait">
      <strong>nave is not running on the hub.</strong> <Words text="Statuses stay as they were, and nothing is placed, until `nave hub` is back." />
    </Notice>
  );
}

function View({ section: { All, One }, id }: { section: Section; id: string }) {
  if (connection === "refused") {
    return (
      <Empty icon="lock" title="This page needs its link" command="nave ui">
        Open the whole address that the command printed. Each run prints a new one.
      </Empty>
    );
  }
  if (connection === "barred") {
    return (
      <Empty icon="lock" title="This namespace is not served">
        {sentence(barrier.replace(/^namespace: /, ""))} <a href="/">Go to the first screen</a>.
      </Empty>
    );
  }
  if (fleet.link.loading) {
    return <p class="nothing">Reading the fleet…</p>;
  }
  return One && id ? <One id={id} /> : <All />;
}

function draw(): void {
  const { section: name, key: id } = route();
  const section = sections.find((each) => each.name === name) ?? sections[0];
  render(
    <>
      <Sidebar current={section} />
      <main tabIndex={-1}>
        <div id="trouble">{connection !== "refused" && <Trouble />}</div>
        <div id="view" key={`${askedNamespace()}/${section.name}/${id}`} data-stale={!isLive()} data-idle={fleet.link.idle}>
          <View section={section} id={id} />
        </div>
      </main>
    </>,
    document.body,
  );
}

let watched: { namespace: string; stop: () => void } | undefined;

function followAddress(): void {
  adoptToken();
  rememberList();
  const namespace = askedNamespace();
  if (watched?.namespace !== namespace) {
    watched?.stop();
    watched = { namespace, stop: connect(namespace, draw) };
  }
  draw();
}

restoreTheme();
followAddress();
onMove(followAddress);
// The event hashchange comes later than this one, and would take the focus from a filter that the user has already begun to type.
addEventListener("popstate", () => {
  document.querySelector("main")?.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("resize", draw);
addEventListener("keydown", onKey);
