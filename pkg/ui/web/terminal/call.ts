// One call to the gateway. The frames are those of the Go package tunnel, each in one message of the WebSocket.

export const Kind = { ask: 1, alive: 2, end: 3, stdin: 4, stdinClosed: 5, stdout: 6, stderr: 7, resized: 8, hold: 12 } as const;
type Kind = (typeof Kind)[keyof typeof Kind];

export type Bytes = Uint8Array<ArrayBuffer>;

export interface Size {
  width: number;
  height: number;
}

interface Request {
  stdin?: boolean;
  terminal?: Size;
  upload?: string;
  download?: string;
}

export interface Outcome {
  code?: number;
  error?: string;
}

/** What the page's address holds after its #, which no server is sent. */
export interface Link {
  path: string;
  token: string;
}

const headerSize = 5;
const chunkSize = 32 * 1024;

export class Call {
  /** Settles when the call is over, for whatever reason. */
  readonly outcome: Promise<Outcome>;
  private readonly socket: WebSocket;
  readonly opened: Promise<void>;

  constructor(link: Link, request: Request, heard: (kind: number, data: Bytes) => void) {
    // Relative, so that the gateway can be published under any prefix.
    const address = new URL(`..${link.path}`, location.href);
    address.protocol = address.protocol.replace("http", "ws");
    this.socket = new WebSocket(address, ["nave.v1", `nave.token.${link.token}`]);
    this.socket.binaryType = "arraybuffer";
    let failure = "The gateway cannot be reached, or the link has expired";
    this.opened = new Promise((resolve) => {
      this.socket.onopen = () => {
        failure = "The connection was lost";
        this.socket.send(frame(Kind.ask, encode(request)));
        resolve();
      };
    });
    this.outcome = new Promise((resolve) => {
      this.socket.onclose = () => resolve({ error: failure });
      this.socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
        const kind = new DataView(data).getUint8(0);
        const payload = new Uint8Array(data, headerSize);
        if (kind !== Kind.end) {
          heard(kind, payload);
          return;
        }
        resolve(JSON.parse(new TextDecoder().decode(payload)) as Outcome);
        this.close();
      };
    });
  }

  get over(): boolean {
    return this.socket.readyState > WebSocket.OPEN;
  }

  /** Bytes that have been sent and have not left the browser. */
  get backlog(): number {
    return this.socket.bufferedAmount;
  }

  write(data: Bytes): void {
    for (let start = 0; start < data.length; start += chunkSize) {
      this.send(Kind.stdin, data.subarray(start, start + chunkSize));
    }
  }

  closeInput(): void {
    this.send(Kind.stdinClosed, new Uint8Array());
  }

  /** Stops the command's output for a quarter of a second. */
  hold(): void {
    this.send(Kind.hold, new Uint8Array());
  }

  resize(size: Size): void {
    this.send(Kind.resized, encode(size));
  }

  close(): void {
    this.socket.close();
  }

  private send(kind: Kind, payload: Bytes): void {
    void this.opened.then(() => {
      if (!this.over) {
        this.socket.send(frame(kind, payload));
      }
    });
  }
}

function encode(message: Request | Size): Bytes {
  return new TextEncoder().encode(JSON.stringify(message));
}

function frame(kind: Kind, payload: Bytes): Bytes {
  const whole = new Uint8Array(headerSize + payload.length);
  whole[0] = kind;
  new DataView(whole.buffer).setUint32(1, payload.length);
  whole.set(payload, headerSize);
  return whole;
}
