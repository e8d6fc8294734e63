import { gettext } from "./i18n";

export function sentence(name: string): string {
  const words = name.replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const when = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function duration(from: string | null, to: string | null): string {
  if (!from || !to) return "";
  const seconds = Math.max(Date.parse(to) - Date.parse(from), 0) / 1000;
  if (seconds < 1) return gettext("%(number)s ms", { number: Math.round(seconds * 1000) });
  if (seconds < 120) return gettext("%(number)s s", { number: seconds.toFixed(1) });
  if (seconds < 7200) return gettext("%(number)s min", { number: Math.round(seconds / 60) });
  return gettext("%(number)s h", { number: Math.round(seconds / 3600) });
}

export const place = (node: string, iteration: number[]) => node + iteration.map((index) => `[${index}]`).join("");

/** Which item of a loop, and of the loops inside it, counted from 1. */
export const itemOf = (iteration: number[]) => iteration.map((index) => index + 1).join(".");
