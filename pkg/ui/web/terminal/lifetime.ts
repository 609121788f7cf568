// When the terminal expires, and the button that ends its Session.

import type { Link } from "./call";
import { element, say } from "./page";

/** The answer of the Go package sessions. */
interface About {
  expiresAt?: string;
  refusal?: string;
}

/** The Session may be deleted elsewhere. */
const recheckEvery = 30_000;
const warnFrom = 5 * 60_000;
const clock = new Intl.DateTimeFormat("en", { timeStyle: "short", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

function span(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes === 0) {
    return `${Math.floor(milliseconds / 1000)}s`;
  }
  return minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

function showExpiry(at: Date | undefined): void {
  const line = element("expiry", HTMLTimeElement);
  line.hidden = !at;
  if (at) {
    const left = at.getTime() - Date.now();
    const when = (at.toDateString() === new Date().toDateString() ? clock : calendar).format(at);
    line.dateTime = at.toISOString();
    line.dataset["soon"] = String(left < warnFrom);
    line.textContent = left > 0 ? `Expires in ${span(left)}, at ${when}` : `Expired at ${when}`;
  }
}

/** A shared link's token is a JWT, which says when it expires. The secret of a local server is none. */
function expiryOf(token: string): Date | undefined {
  try {
    const claims = JSON.parse(atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"))) as { exp?: unknown };
    return typeof claims.exp === "number" ? new Date(1000 * claims.exp) : undefined;
  } catch {
    return undefined;
  }
}

async function post({ path, token }: Link, call: "about" | "end"): Promise<Response> {
  const response = await fetch(`..${path}/${call}`, { method: "POST", headers: { "X-Nave-Token": token }, referrerPolicy: "same-origin" });
  if (!response.ok) {
    throw new Error((await response.text()).trim());
  }
  return response;
}

/** Whoever has only a shared link may use the Session but not end it, and so gets no button. */
export function followLifetime(link: Link, ended: () => void): void {
  let expiry = expiryOf(link.token);
  showExpiry(expiry);
  setInterval(() => showExpiry(expiry), 1000);
  if (expiry) {
    return;
  }
  const [end, dialog] = [element("end", HTMLButtonElement), element("ending", HTMLDialogElement)];
  let over = false;
  const check = async (): Promise<void> => {
    // If the server or the Session is gone, the terminal's own state says so, and there is nothing to end.
    const about = await post(link, "about").then((response) => response.json() as Promise<About>, () => undefined);
    if (!over) {
      expiry = about?.expiresAt ? new Date(about.expiresAt) : undefined;
      showExpiry(expiry);
      end.hidden = !about;
      end.disabled = Boolean(about?.refusal);
      end.title = about?.refusal ? `Disabled, since ${about.refusal}` : "End the Session, and delete its worker";
    }
  };
  const checks = setInterval(() => void check(), recheckEvery);
  void check();
  end.onclick = () => dialog.showModal();
  element("keep", HTMLButtonElement).onclick = () => dialog.close();
  element("confirm", HTMLButtonElement).onclick = async () => {
    dialog.close();
    try {
      await post(link, "end");
    } catch (failure) {
      say("transfer", "bad", `The Session has not ended: ${failure instanceof Error ? failure.message : String(failure)}`);
      return;
    }
    clearInterval(checks);
    [over, expiry, end.hidden] = [true, undefined, true];
    showExpiry(expiry);
    ended();
    say("state", "plain", "The Session has ended");
  };
}
