// What a filter finds.

import type { State } from "./states";

/** "Not" joins the word after it, so that "ready" does not find what is not ready. */
function wordsOf(text: string): string[] {
  return text.toLowerCase().replace(/\bnot\s+(?=\S)/g, "not").split(/[\s,()]+/).filter(Boolean);
}

/** A state goes by each of its words, by its name in the API, and by "failed" if it is any kind of failure. */
function namesOf({ word, tone }: State): string[] {
  const words = wordsOf(word);
  return [...words, words.join(""), ...(tone === "bad" ? ["failed"] : [])];
}

/** Whether each word of a filter starts the name of one of the states, or is in one of the texts. */
export function matches(filter: string, states: State[], ...texts: (string | undefined)[]): boolean {
  if (!filter) {
    return true;
  }
  const [names, text] = [states.flatMap(namesOf), wordsOf(texts.join(" "))];
  const inText = (word: string): boolean => text.some((each) => (each === "notready" ? each.startsWith(word) : each.includes(word)));
  return wordsOf(filter).every((word) => names.some((name) => name.startsWith(word)) || inText(word));
}
