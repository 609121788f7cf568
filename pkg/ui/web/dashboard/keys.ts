// The keyboard's shortcuts. All that they do can be reached by Tab too.

import { switchTheme } from "./theme";

export const shortcuts: [keys: string[], effect: string][] = [
  [["0", "1", "2", "3", "4", "5"], "Go to a view"],
  [["n"], "Switch the namespace"],
  [["/"], "Filter"],
  [["j", "k"], "Next and previous row or step"],
  [["←", "↑", "↓", "→"], "Move in the grid"],
  [["[", "]"], "Previous and next page"],
  [["t"], "Switch between light and dark"],
  [["?"], "Show these keys"],
];

const find = (selector: string): HTMLElement | null => document.querySelector<HTMLElement>(selector);

function step(by: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>("main [data-stop]")];
  const at = stops.findIndex((stop) => stop === document.activeElement);
  stops[at < 0 ? 0 : at + by]?.focus();
}

const actions: Partial<Record<string, () => void>> = {
  "/": () => find("main input")?.focus(),
  j: () => step(1),
  k: () => step(-1),
  "[": () => find("main [data-turn=back]")?.click(),
  "]": () => find("main [data-turn=on]")?.click(),
  n: () => find("#namespace")?.click(),
  t: switchTheme,
  "?": () => find("#help")?.click(),
};

export function onKey(event: KeyboardEvent): void {
  const { key, target } = event;
  // AltGr, which some keyboards need for brackets, may come as Ctrl and Alt.
  if (event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && /^\w$/.test(key)) || find("dialog[open]")) {
    return;
  }
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key === "Escape") {
      event.preventDefault();
      find("main")?.focus();
    }
    return;
  }
  const action = /^\d$/.test(key) ? () => find(`nav a:nth-child(${Number(key) + 1})`)?.click() : actions[key];
  if (action) {
    event.preventDefault();
    action();
  }
}

/** Moves the focus among the cells of a table by the arrow keys. */
export function onGridKey(event: KeyboardEvent): void {
  const moves: Partial<Record<string, [number, number]>> = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const move = moves[event.key];
  const cell = event.target instanceof HTMLElement ? event.target.closest<HTMLTableCellElement>("td, th") : null;
  const row = cell?.closest("tr");
  if (move && cell && row) {
    event.preventDefault();
    row.closest("table")?.rows[row.rowIndex + move[0]]?.cells[cell.cellIndex + move[1]]?.querySelector("a")?.focus();
  }
}
