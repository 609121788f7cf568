// What is known of a revision, in a word or two.

import type { Tone } from "../states";
import type { Revision } from "../types";

const marks: [flag: keyof Revision, word: string, tone?: Tone][] = [
  ["newest", "newest"],
  ["good", "last good", "good"],
  ["goodBefore", "good before", "good"],
  ["failed", "failed", "bad"],
  ["undone", "undone", "wait"],
];

export function Marks({ of }: { of?: Revision }) {
  return <span class="chips">{marks.map(([flag, word, tone]) => of?.[flag] && <span data-tone={tone}>{word}</span>)}</span>;
}

interface ChoiceProps {
  label: string;
  among: Revision[];
  value: string;
  set: (name: string) => void;
}

export function RevisionChoice({ label, among, value, set }: ChoiceProps) {
  const describe = (revision: Revision): string[] => [revision.name, `number ${revision.number}`, ...marks.filter(([flag]) => revision[flag]).map(([, word]) => word)];
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => set(event.currentTarget.value)}>
        {among.map((each) => <option value={each.name}>{describe(each).join(", ")}</option>)}
      </select>
    </label>
  );
}
