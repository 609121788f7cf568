// Builds each page into ../dist, with the licences of the packages that it holds.

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const pages = {
  terminal: { entries: ["index.html", "terminal.ts"], packages: ["@xterm/xterm", "@xterm/addon-fit"] },
  open: { entries: ["index.html", "open.ts"], packages: [] },
  dashboard: { entries: ["index.html", "icon.svg", "dashboard.tsx"], packages: ["preact", "anser", "@fontsource-variable/inter"] },
};

for (const [name, { entries, packages }] of Object.entries(pages)) {
  const outdir = `../dist/${name}`;
  rmSync(outdir, { recursive: true, force: true });
  buildSync({
    entryPoints: entries.map((entry) => `${name}/${entry}`),
    outdir,
    bundle: true,
    minify: true,
    target: "es2022",
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
    assetNames: "[name]",
    legalComments: "none",
    logLevel: "warning",
  });
  if (packages.length > 0) {
    writeFileSync(`${outdir}/licenses.txt`, packages.map((each) => readFileSync(`node_modules/${each}/LICENSE`, "utf8")).join(""));
  }
}
