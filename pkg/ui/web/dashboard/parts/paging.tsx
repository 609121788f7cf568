// Every list is shown a page at a time, so that the page's size does not grow with the fleet.

import type { ComponentChildren } from "preact";
import { number } from "../format";
import { pageOf, setting } from "../route";
import { Table } from "./basics";
import { Icon } from "./icon";

/** The page is kept in the address under the noun, so no two lists of one view may have the same noun. */
export function paged<T>(items: T[], size: number, noun: string): [shown: T[], pager: ComponentChildren] {
  const [chosen, choose] = setting(pageOf(noun), "1");
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.min(Math.max((Number.parseInt(chosen) || 1) - 1, 0), last);
  const shown = items.slice(page * size, (page + 1) * size);
  // A button that is disabled outright would drop the focus.
  const turn = (way: "back" | "on", label: string, to: number) => (
    <button class="square" data-turn={way} aria-label={`${label} ${noun}`} aria-disabled={to === page} onClick={() => choose(String(to + 1))}>
      <Icon name={way} />
    </button>
  );
  const pager = last > 0 && (
    <div class="pager">
      {`${number(page * size + 1)}–${number(page * size + shown.length)} of ${number(items.length)} ${noun}`}
      {turn("back", "Previous", Math.max(page - 1, 0))}
      {turn("on", "Next", Math.min(page + 1, last))}
    </div>
  );
  return [shown, pager];
}

interface ListProps<T> {
  items: T[];
  noun: string;
  headings: string[];
  row: (item: T) => ComponentChildren;
  filter?: string;
  size?: number;
}

export function List<T>({ items, noun, headings, row, filter, size = 25 }: ListProps<T>) {
  const [shown, pager] = paged(items, size, noun);
  if (items.length === 0) {
    return <p class="nothing">{filter ? `No ${noun} match the filter.` : `No ${noun}.`}</p>;
  }
  return (
    <>
      <Table headings={headings}>{shown.map(row)}</Table>
      {pager && <footer>{pager}</footer>}
    </>
  );
}
