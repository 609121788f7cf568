// Calls and streams to the server of `nave ui`.

import type { Calls, Session } from "./types";

/** Moves the link's secret from the address bar to storage that only this port's pages can read. */
export function adoptToken(): void {
  const [, offered] = /^#token=(\w+)$/.exec(location.hash) ?? [];
  if (offered) {
    localStorage.setItem("token", offered);
    history.replaceState(null, "", "#/");
  }
}

function token(): string {
  return localStorage.getItem("token") ?? "none";
}

/** The server does not know this page's token. */
export class Stranger extends Error {}

/** The server has answered, but with an error. */
export class Refusal extends Error {}

export async function call<Name extends keyof Calls>(name: Name, request: Calls[Name][0], signal?: AbortSignal): Promise<Calls[Name][1]> {
  const options: RequestInit = { method: "POST", headers: { "X-Nave-Token": token() }, body: JSON.stringify(request), referrerPolicy: "same-origin", signal };
  const response = await fetch(`/api/${name}`, options).catch(() => {
    throw new Error("`nave ui` does not answer");
  });
  if (!response.ok) {
    throw new (response.status === 403 ? Stranger : Refusal)((await response.text()).trim());
  }
  return (await response.json()) as Calls[Name][1];
}

/** Hands over each message of a stream, and then its end, until the function that it returns is called. */
export function listen<Message>(path: string, heard: (message: Message) => void, ended: () => void): () => void {
  const socket = new WebSocket(`ws://${location.host}/api/${path}`, ["nave.v1", `nave.token.${token()}`]);
  socket.onmessage = ({ data }: MessageEvent<string>) => heard(JSON.parse(data) as Message);
  socket.onclose = ended;
  return () => {
    socket.onmessage = socket.onclose = null;
    socket.close();
  };
}

export function terminalLink({ namespace, name, uid }: Session): string {
  return `/terminal/#/v1/namespaces/${namespace}/sessions/${name}/${uid}/${token()}`;
}

export function causeOf(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}
