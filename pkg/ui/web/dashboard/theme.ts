// The theme follows the system's until the user chooses. A cookie, unlike storage, outlasts a change of port.

export function restoreTheme(): void {
  const [, chosen] = /(?:^|; )nave-theme=(light|dark)/.exec(document.cookie) ?? [];
  if (chosen) {
    document.documentElement.dataset["theme"] = chosen;
  }
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset["theme"] ?? system) === "dark" ? "light" : "dark";
  document.cookie = `nave-theme=${next}; max-age=31536000; samesite=strict`;
  document.documentElement.dataset["theme"] = next;
}
