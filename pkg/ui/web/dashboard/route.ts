// All that says what a page shows is in its address, so that Back, a reload and a bookmark bring it back:
// /?namespace=NAME#/SECTION/KEY?SETTING=VALUE. The namespace is outside the fragment, so a plain #/ link keeps it.

import { keyOf } from "./format";
import type { ResourceID } from "./types";

interface Route {
  section: string;
  /** Names one object of the section. It is empty for the section's list. */
  key: string;
  settings: URLSearchParams;
}

export function route(): Route {
  const [path = "", query] = location.hash.split("?");
  const [, section = "", ...key] = path.split("/");
  return { section, key: key.join("/"), settings: new URLSearchParams(query) };
}

/** Stands for all namespaces. */
export const everywhere = "*";

/** Empty for the namespace that `nave ui` was started with. */
export function askedNamespace(): string {
  return new URLSearchParams(location.search).get("namespace") ?? "";
}

let moved = (): void => {};

/** Calls back after each change of the address. */
export function onMove(callback: () => void): void {
  moved = callback;
  addEventListener("popstate", callback);
}

export function switchNamespace(namespace: string): void {
  history.pushState(null, "", `?${new URLSearchParams({ namespace })}#/${route().section}`);
  moved();
}

const pageSuffix = "-page";

/** The name of the setting that holds a list's page. */
export function pageOf(noun: string): string {
  return noun.toLowerCase() + pageSuffix;
}

/**
 * A setting of the view, such as a filter, and the function that changes it. A change adds no step to the browser's history,
 * and unless it turns a page, it takes the lists back to their first pages, except the one whose noun is `unaffected`.
 */
export function setting(name: string, usual = "", unaffected = ""): [string, (value: string) => void] {
  const change = (value: string): void => {
    const { section, key, settings } = route();
    const outdated = (other: string): boolean => other.endsWith(pageSuffix) && !name.endsWith(pageSuffix) && other !== pageOf(unaffected);
    const kept = [...settings].filter(([other]) => other !== name && !outdated(other));
    const query = String(new URLSearchParams(value === usual ? kept : [...kept, [name, value]]));
    history.replaceState(null, "", `#/${section}${key && `/${key}`}${query && `?${query}`}`);
    moved();
  };
  return [route().settings.get(name) ?? usual, change];
}

const listKey = (section: string): string => `list ${askedNamespace()} ${section}`;

/** Notes how a section's list is set, for listLink. */
export function rememberList(): void {
  const { section, key } = route();
  if (!key) {
    sessionStorage.setItem(listKey(section), location.hash);
  }
}

/** The link to a section's list, as this tab last showed it. */
export function listLink(section: string): string {
  return sessionStorage.getItem(listKey(section)) ?? `#/${section}`;
}

export function clusterLink(cluster: string): string {
  return `#/clusters/${cluster}`;
}

/** Leads to a resource's objects on one cluster. A Monitor has none. */
export function shareLink(resource: ResourceID, cluster: string): string {
  return `#/resources/${keyOf(resource)}${resource.kind === "Monitor" ? "" : `/${cluster}`}`;
}
