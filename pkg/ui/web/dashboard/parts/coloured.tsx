// Text with a terminal's colours. The sequences only ever become styles, so the text stays text.

import Anser from "anser";
import { useMemo } from "preact/hooks";

function piece({ content, fg, bg, decorations }: Anser.AnserJsonEntry) {
  if (!fg && !bg && decorations.length === 0) {
    return content;
  }
  const style = { "--fg": fg ? `rgb(${fg})` : undefined, "--bg": bg ? `rgb(${bg})` : undefined };
  return <span class={[fg && "fg", bg && "bg", ...decorations].filter(Boolean).join(" ")} style={style}>{content}</span>;
}

export function Coloured({ text }: { text: string }) {
  return useMemo(() => <span class="coloured">{Anser.ansiToJson(text, { remove_empty: true }).map(piece)}</span>, [text]);
}
