// Buttons that change something, and that say why when they cannot.

import { useId } from "preact/hooks";
import { idOf, sentence } from "../format";
import { useAnswer } from "../hooks";
import { isLive } from "../store";
import type { ActionName, ResourceID } from "../types";
import { type Parent, Words } from "./basics";
import { Icon, type IconName } from "./icon";

/** Nothing tells the page when a user's rights change. */
const recheckEvery = 30_000;

/**
 * Why the user may not take an action. It is empty if the user may, and undefined until that is known. If the hub cannot
 * say, the action is offered, and is checked when it is taken.
 */
export function useRefusal(action: ActionName, on: ResourceID): string | undefined {
  const { value, error } = useAnswer("refusal", { ...idOf(on), action }, [Math.floor(Date.now() / recheckEvery)]);
  return error ? "" : value;
}

interface ActionProps extends Parent {
  /** The button's class. */
  look: string;
  icon?: IconName;
  label?: string;
  /** As useRefusal returns it. */
  refusal: string | undefined;
  /** Why the action is of no use now, whatever the user's rights. */
  obstacle?: string | false;
  act: () => void;
}

/** A disabled Action still takes the focus, so that its reason can be read without a mouse. */
export function Action({ look, icon, label, refusal, obstacle, act, children }: ActionProps) {
  const id = useId();
  const why = isLive() ? refusal || obstacle : "the page is not live";
  const disabled = Boolean(why) || refusal === undefined;
  return (
    <span class="action">
      <button class={look} aria-label={label} aria-disabled={disabled} aria-describedby={why ? id : undefined} onClick={disabled ? undefined : act}>
        {icon && <Icon name={icon} />}
        {children}
      </button>
      {why && <span id={id} role="tooltip"><Words text={sentence(why)} /></span>}
    </span>
  );
}
