// Numbers, times and names in words.

import type { Cluster, ResourceID } from "./types";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const fraction = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

export function number(amount: number): string {
  return (amount < 10 ? fraction : whole).format(amount);
}

/** Keeps every digit down to a thousandth, which is the least amount of CPU. */
export function exact(amount: number): string {
  return fraction.format(amount);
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

const calendar = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

/** A time in the browser's time zone. */
export function moment(time: string): string {
  return Number.isNaN(Date.parse(time)) ? time : calendar.format(new Date(time));
}

/** The hub words its messages in UTC, since it cannot know who reads them. */
export function withLocalTimes(text: string): string {
  return text.replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, moment);
}

/** The first few of many names. */
export function listed(names: string[], most: number): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");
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
