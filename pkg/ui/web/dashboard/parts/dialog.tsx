import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { causeOf } from "../api";
import { sentence } from "../format";
import { Notice, type Parent, Words } from "./basics";

interface DialogProps extends Parent {
  title: string;
  /** Makes room for a diff. */
  wide?: boolean;
  closed: () => void;
}

/** The browser keeps the focus inside it, closes it on Escape, and gives the focus back. */
export function Dialog({ title, wide, closed, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : undefined} aria-label={title} onClose={closed}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

export function Close({ children }: Parent) {
  return (
    <button class="close" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
      {children}
    </button>
  );
}

interface ConfirmProps extends DialogProps {
  verb: string;
  drastic?: boolean;
  act: () => Promise<string>;
}

/** Asks before it acts, and then shows the answer or the refusal. */
export function Confirm({ title, wide, verb, drastic, act, closed, children }: ConfirmProps) {
  const [outcome, setOutcome] = useState<{ busy?: boolean; said?: string; refusal?: string }>({});
  const footer = useRef<HTMLElement>(null);
  const confirm = (): void => {
    footer.current?.querySelector("button")?.focus();
    setOutcome({ busy: true });
    act().then(
      (said) => setOutcome({ said }),
      (failure: unknown) => setOutcome({ refusal: causeOf(failure) }),
    );
  };
  const { busy, said, refusal } = outcome;
  return (
    <Dialog title={title} wide={wide && !said} closed={closed}>
      {!said && children}
      {(said ?? refusal) && (
        <Notice tone={said ? "good" : "bad"} icon={said ? "good" : "alert"}>
          <Words text={said ?? sentence(refusal ?? "")} />
        </Notice>
      )}
      <footer ref={footer}>
        <Close>{said || busy ? "Close" : "Cancel"}</Close>
        {!said && (
          <button class={drastic ? "confirm drastic" : "confirm primary"} disabled={busy} onClick={confirm}>
            {verb}
          </button>
        )}
      </footer>
    </Dialog>
  );
}
