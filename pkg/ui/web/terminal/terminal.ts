// The terminal, and the transfer of files.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { Call, Kind, type Link } from "./call";
import { followLifetime } from "./lifetime";
import { element, say } from "./page";
import { download, upload } from "./transfer";
import "./terminal.css";

/** With more output than this waiting, the worker is told to pause. Otherwise Ctrl-C would show no effect until all was drawn. */
const maxUnshown = 128 * 1024;

/** Returns a function that closes the terminal for good. */
function openTerminal(link: Link): () => void {
  const screen = element("terminal", HTMLElement);
  const reconnect = element("reconnect", HTMLButtonElement);
  const terminal = new Terminal({
    cursorBlink: true,
    fontFamily: "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
    fontSize: 14,
    scrollback: 10000,
    theme: { background: "#11151c", foreground: "#dde3ee" },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(screen);
  fit.fit();
  new ResizeObserver(() => fit.fit()).observe(screen);

  let [unshown, ended] = [0, false];
  const connect = (): Call => {
    reconnect.hidden = true;
    say("state", "plain", "Connecting");
    const next = new Call(link, { stdin: true, terminal: { width: terminal.cols, height: terminal.rows } }, (kind, data) => {
      if (kind === Kind.stdout) {
        unshown += data.length;
        terminal.write(data, () => (unshown -= data.length));
      }
    });
    void next.opened.then(() => say("state", "good", "Connected"));
    void next.outcome.then(({ code, error }) => {
      if (ended) {
        return;
      }
      say("state", error ? "bad" : "plain", error ?? `The command has exited with code ${code ?? 0}`);
      terminal.writeln("");
      reconnect.hidden = false;
    });
    terminal.focus();
    return next;
  };
  let call = connect();
  setInterval(() => unshown > maxUnshown && call.hold(), 100);
  reconnect.onclick = () => (call = connect());
  terminal.onData((text) => call.write(new TextEncoder().encode(text)));
  terminal.onBinary((text) => call.write(Uint8Array.from(text, (character) => character.charCodeAt(0))));
  terminal.onResize(({ cols, rows }) => call.resize({ width: cols, height: rows }));
  return () => {
    ended = reconnect.hidden = true;
    call.close();
  };
}

async function transfer(verb: "Upload" | "Download", path: string, work: () => Promise<void>): Promise<boolean> {
  say("transfer", "plain", `${verb}ing ${path}`);
  try {
    await work();
    say("transfer", "good", `${verb}ed ${path}`);
    return true;
  } catch (failure) {
    say("transfer", "bad", `${verb} of ${path} failed: ${failure instanceof Error ? failure.message : String(failure)}`);
    return false;
  }
}

function offerTransfers(link: Link): void {
  const path = element("path", HTMLInputElement);
  const files = element("files", HTMLInputElement);
  say("transfer", "plain", "Uploads go to /tmp/ unless you give a path. End a folder's path with a slash.");
  element("upload", HTMLButtonElement).onclick = () => files.click();
  files.onchange = async () => {
    const chosen = Array.from(files.files ?? []);
    const place = path.value || "/tmp/";
    files.value = "";
    for (const file of chosen) {
      const target = place.endsWith("/") || chosen.length > 1 ? `${place.replace(/\/$/, "")}/${file.name}` : place;
      if (!(await transfer("Upload", target, () => upload(link, file, target)))) {
        return;
      }
    }
  };
  element("download", HTMLButtonElement).onclick = () => {
    const source = path.value;
    if (!source) {
      say("transfer", "bad", "Give the path of the file to download.");
      path.focus();
      return;
    }
    void transfer("Download", source, async () => {
      const anchor = document.createElement("a");
      anchor.href = URL.createObjectURL(await download(link, source));
      anchor.download = source.slice(source.lastIndexOf("/") + 1);
      anchor.click();
      URL.revokeObjectURL(anchor.href);
    });
  };
}

// Only a path of this shape is accepted, so that a crafted link cannot send its token, or what the user types, anywhere else.
const shape = /^#(\/v1\/namespaces\/([-a-z0-9]+)\/sessions\/([a-z0-9][-.a-z0-9]*)\/[-a-f0-9]+)\/([-\w.]+)$/;
const [, path, namespace, name, token] = shape.exec(location.hash) ?? [];
if (path && token) {
  document.title = `${name} - nave`;
  element("session", HTMLElement).textContent = `${namespace} / ${name}`;
  followLifetime({ path, token }, openTerminal({ path, token }));
  offerTransfers({ path, token });
} else {
  say("state", "bad", "This link is incomplete. Make one with nave shell --web or --share.");
}
addEventListener("hashchange", () => location.reload());
