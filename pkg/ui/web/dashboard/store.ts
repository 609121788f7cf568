// The page's copy of the server's documents.

import { call, listen, Stranger } from "./api";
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
export let connection: "connecting" | "open" | "closed" | "refused" = "connecting";

/** Whether what the page shows is what the hub has now. */
export function isLive(): boolean {
  return connection === "open" && !fleet.link.lost;
}

/** The server sends an update at least every five seconds. */
const patience = 15_000;

/** Keeps the copy up to date for as long as the page is open. */
export function connect(changed: () => void): void {
  let first = true;
  const heard = (update: Update): void => {
    if (first) {
      [fleet, first, connection] = [new Fleet(), false, "open"];
    }
    fleet.apply(update);
    clearTimeout(watchdog);
    watchdog = setTimeout(ended, patience);
    changed();
  };
  const settle = (state: typeof connection): void => {
    connection = state;
    changed();
  };
  const ended = (): void => {
    hangUp();
    clearTimeout(watchdog);
    if (connection === "open") {
      settle("closed");
    }
    // A browser does not say why a WebSocket has failed, so an ordinary call finds out.
    void call("hello", {}, AbortSignal.timeout(patience))
      .then(
        () => settle("closed"),
        (failure: unknown) => settle(failure instanceof Stranger ? "refused" : "closed"),
      )
      .finally(() => setTimeout(() => connect(changed), 2000));
  };
  let watchdog = setTimeout(ended, patience);
  const hangUp = listen("updates", heard, ended);
}
