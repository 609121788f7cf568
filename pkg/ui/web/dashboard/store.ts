// The page's copy of the server's documents.

import { call, listen, Refusal, Stranger } from "./api";
import type { Cluster, Link, Resource, Run, Session, Share, Workflow } from "./types";

type Changes<T> = Record<string, T | null>;

interface Update {
  link?: { hub: Link };
  usage?: { edition: number };
  clusters?: Changes<Cluster>;
  resources?: Changes<Resource>;
  shares?: Changes<Share>;
  sessions?: Changes<Session>;
  workflows?: Changes<Workflow>;
  runs?: Changes<Run>;
}

const collator = new Intl.Collator("en", { numeric: true });
export const byName = (a: string, b: string): number => collator.compare(a, b);

class Table<T> extends Map<string, T> {
  private sorted: T[] | undefined;

  /** Sorted by key. The same array is returned until something changes. */
  get all(): T[] {
    return (this.sorted ??= [...this].sort(([a], [b]) => byName(a, b)).map(([, item]) => item));
  }

  apply(changes: Changes<T> = {}): void {
    for (const [key, item] of Object.entries(changes)) {
      this.sorted = undefined;
      if (item) {
        this.set(key, item);
      } else {
        this.delete(key);
      }
    }
  }
}

class Fleet {
  link: Link = { server: "", loading: true, idle: false, hidden: {} };
  /** Changes whenever usage may have changed. */
  usageEdition = 0;
  readonly clusters = new Table<Cluster>();
  readonly resources = new Table<Resource>();
  readonly sessions = new Table<Session>();
  readonly workflows = new Table<Workflow>();
  readonly runs = new Table<Run>();
  private readonly shares = new Map<string, Table<Share>>();

  /** By cluster. */
  sharesOf(resource: string): Table<Share> {
    return this.shares.get(resource) ?? new Table();
  }

  apply(update: Update): void {
    this.link = update.link?.hub ?? this.link;
    this.usageEdition = update.usage?.edition ?? this.usageEdition;
    this.clusters.apply(update.clusters);
    this.resources.apply(update.resources);
    this.sessions.apply(update.sessions);
    this.workflows.apply(update.workflows);
    this.runs.apply(update.runs);
    for (const [key, share] of Object.entries(update.shares ?? {})) {
      const [resource = "", cluster = ""] = key.split(" ");
      const shares = this.sharesOf(resource);
      shares.apply({ [cluster]: share });
      if (shares.size > 0) {
        this.shares.set(resource, shares);
      } else {
        this.shares.delete(resource);
      }
    }
  }
}

export let fleet = new Fleet();
/** The server has "refused" the page's token, or "barred" its namespace. */
export let connection: "connecting" | "open" | "closed" | "refused" | "barred" = "connecting";
/** Why the namespace is barred. */
export let barrier = "";

/** Whether what the page shows is what the hub has now. */
export function isLive(): boolean {
  return connection === "open" && !fleet.link.lost;
}

/** The server sends an update at least every five seconds. */
const patience = 15_000;

/** Keeps the copy up to date with one namespace, until the function that it returns is called. */
export function connect(namespace: string, changed: () => void): () => void {
  const leaving = new AbortController();
  let hangUp = (): void => {};
  let timer: number | undefined;
  const after = (delay: number, act: () => void): void => {
    clearTimeout(timer);
    timer = setTimeout(act, delay);
  };
  const dial = (): void => {
    let first = true;
    const heard = (update: Update): void => {
      if (first) {
        [fleet, first, connection] = [new Fleet(), false, "open"];
      }
      fleet.apply(update);
      after(patience, ended);
      changed();
    };
    after(patience, ended);
    hangUp = listen(`updates?${new URLSearchParams({ namespace })}`, heard, ended);
  };
  const settle = (failure?: unknown): void => {
    if (!leaving.signal.aborted) {
      connection = failure instanceof Stranger ? "refused" : failure instanceof Refusal ? "barred" : "closed";
      barrier = failure instanceof Refusal ? failure.message : "";
      after(2000, dial);
      changed();
    }
  };
  const ended = (): void => {
    hangUp();
    clearTimeout(timer);
    if (connection === "open") {
      connection = "closed";
      changed();
    }
    // A browser does not say why a WebSocket has failed, so an ordinary call finds out.
    call("hello", { namespace }, AbortSignal.timeout(patience)).then(() => settle(), settle);
  };
  [fleet, connection] = [new Fleet(), "connecting"];
  dial();
  return () => {
    leaving.abort();
    clearTimeout(timer);
    hangUp();
  };
}
