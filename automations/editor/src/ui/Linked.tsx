import type { ComponentProps } from "react";

/** A sentence in which <a>…</a> marks a link, so that a translation can move it. All of it stays text. */
export function Linked({ text, ...link }: { text: string } & ComponentProps<"a">) {
  const [, before = text, words, after] = text.match(/^(.*)<a>(.*)<\/a>(.*)$/s) ?? [];
  return (
    <>
      {before}
      {words && <a {...link}>{words}</a>}
      {after}
    </>
  );
}
