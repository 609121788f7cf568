// Files to and from the worker. Each is a call of its own, and fails with the worker's error message.

import { type Bytes, Call, Kind, type Link, type Outcome } from "./call";

const mebibyte = 1024 * 1024;
/** A download is held in memory until it is whole. */
const maxDownload = 512 * mebibyte;

class Complaints {
  private text = "";

  hear(kind: number, data: Bytes): void {
    if (kind === Kind.stderr) {
      this.text = (this.text + new TextDecoder().decode(data)).slice(0, 1000);
    }
  }

  check(outcome: Outcome): void {
    if (outcome.error || outcome.code) {
      throw new Error(outcome.error ?? (this.text.trim() || `exit code ${outcome.code}`));
    }
  }
}

export async function upload(link: Link, file: File, path: string): Promise<void> {
  const complaints = new Complaints();
  const call = new Call(link, { upload: path, stdin: true }, (kind, data) => complaints.hear(kind, data));
  try {
    for (let start = 0; start < file.size && !call.over; start += mebibyte) {
      call.write(new Uint8Array(await file.slice(start, start + mebibyte).arrayBuffer()));
      await Promise.race([call.opened, call.outcome]);
      while (call.backlog > mebibyte && !call.over) {
        await new Promise((resume) => setTimeout(resume, 20));
      }
    }
    call.closeInput();
    complaints.check(await call.outcome);
  } finally {
    call.close();
  }
}

export async function download(link: Link, path: string): Promise<Blob> {
  const complaints = new Complaints();
  const pieces: Bytes[] = [];
  let size = 0;
  const call = new Call(link, { download: path }, (kind, data) => {
    complaints.hear(kind, data);
    if (kind === Kind.stdout) {
      pieces.push(data);
      size += data.length;
    }
    if (size > maxDownload) {
      call.close();
    }
  });
  const outcome = await call.outcome;
  complaints.check(size > maxDownload ? { error: `it is over ${maxDownload / mebibyte} MiB; use nave cp` } : outcome);
  // Without a type, a browser guesses one and adds its extension to the file's name.
  return new Blob(pieces, { type: "application/octet-stream" });
}
