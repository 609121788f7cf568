// Every list is shown a page at a time, so that the page's size does not grow with the fleet.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { number } from "../format";
import { Table } from "./basics";
import { Icon } from "./icon";

/** Another filter starts at the first page again. */
export function usePage<T>(items: T[], size: number, noun: string, filter = ""): [shown: T[], pager: ComponentChildren] {
  const [chosen, choose] = useState({ page: 0, filter });
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = chosen.filter === filter ? Math.min(chosen.page, last) : 0;
  const shown = items.slice(page * size, (page + 1) * size);
  // A button that is disabled outright would drop the focus.
  const turn = (way: "back" | "on", label: string, to: number) => (
    <button class="square" data-turn={way} aria-label={`${label} ${noun}`} aria-disabled={to === page} onClick={() => choose({ page: to, filter })}>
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
  const [shown, pager] = usePage(items, size, noun, filter);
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
