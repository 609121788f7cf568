// The page's elements. All that comes from the link or from the worker is set as text, never as markup.

type Tone = "plain" | "good" | "bad";

export function element<T extends HTMLElement>(id: string, kind: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) {
    throw new Error(`the page has no #${id}`);
  }
  return found;
}

export function say(id: "state" | "transfer", tone: Tone, text: string): void {
  const line = element(id, HTMLElement);
  line.dataset["tone"] = tone;
  line.textContent = text;
}
