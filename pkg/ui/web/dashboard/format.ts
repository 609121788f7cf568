// Numbers, times and names in words.

import type { Cluster, ResourceID } from "./types";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const fraction = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

export function number(amount: number): string {
  return (amount < 10 ? fraction : whole).format(amount);
}

export function bytes(amount: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), units.length - 1);
  return `${whole.format(amount / 1024 ** power)} ${units[power]}`;
}

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function span(milliseconds: number): string {
  const seconds = Math.max(Math.floor(milliseconds / 1000), 0);
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86400)];
  if (minutes < 10) {
    return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
  }
  if (hours < 48) {
    return hours > 0 ? `${hours}h ${minutes % 60}m` : `${minutes}m`;
  }
  return `${days}d`;
}

/** What starts with a name such as eu-1 keeps its case. */
export function sentence(text: string): string {
  return text.replace(/^[a-z](?=[a-z]*( |$))/, (letter) => letter.toUpperCase()) + (/[.?]$/.test(text) ? "" : ".");
}

export function sum<T>(items: T[], amount: (item: T) => number | undefined): number {
  return items.reduce((total, item) => total + (amount(item) ?? 0), 0);
}

export function idOf({ kind, namespace, name }: ResourceID): ResourceID {
  return { kind, namespace, name };
}

export function keyOf({ kind, namespace, name }: ResourceID): string {
  return namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;
}

export function labelsOf(cluster?: Cluster): string[] {
  return Object.entries(cluster?.labels ?? {}).map((label) => label.join("="));
}

/** Whether each word of a filter is in one of the texts. */
export function matches(filter: string, ...texts: (string | undefined)[]): boolean {
  const all = filter && texts.join(" ").toLowerCase();
  return filter.toLowerCase().split(/\s+/).every((word) => all.includes(word));
}
