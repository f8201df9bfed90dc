// Light or dark: as the user last chose, or else as the system is.

const KEY = "axil-theme";

/** A notebook's sandbox, and some browsers' settings, forbid storage. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function applyTheme(): void {
  const chosen = storage()?.getItem(KEY);
  const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.classList.toggle("dark", dark);
}

export function switchTheme(): void {
  const dark = document.documentElement.classList.toggle("dark");
  storage()?.setItem(KEY, dark ? "dark" : "light");
}
