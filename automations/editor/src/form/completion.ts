/** Offers what the server has listed. It only looks for braces, and reads no reference. */
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import type { EditorState } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import type { Variable } from "../types";

const WORD = /[\p{L}\p{N}_$.[\]"-]*/u;

export function isInBraces(state: EditorState, at: number): boolean {
  const before = state.sliceDoc(0, at);
  return before.lastIndexOf("{{") > before.lastIndexOf("}}");
}

function closing(view: EditorView, { label }: Completion, from: number, to: number) {
  const after = view.state.sliceDoc(to).split("{{")[0] ?? "";
  const space = view.state.sliceDoc(from - 1, from) === "{" ? " " : "";
  const insert = space + label + (after.includes("}}") ? "" : " }}");
  view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length } });
}

export function references(context: CompletionContext, variables: Variable[]): CompletionResult | null {
  if (!isInBraces(context.state, context.pos)) return null;
  const options = variables.map((each, index) => ({
    label: each.reference,
    detail: each.preview,
    apply: closing,
    boost: -index / 1000,
  }));
  return { from: context.matchBefore(WORD)?.from ?? context.pos, options };
}

export function paths(context: CompletionContext, variables: Variable[]): CompletionResult | null {
  const word = context.matchBefore(/(item|trigger|steps|vars)[\w.[\]"]*/);
  return (
    word && {
      from: word.from,
      options: variables.flatMap((each) => (each.code ? [{ label: each.code, detail: each.preview }] : [])),
    }
  );
}

export function among(context: CompletionContext, choices: string[]): CompletionResult | null {
  const text = context.state.doc.toString();
  if (text.includes("{{")) return null;
  // A finished choice would otherwise hide all the others.
  const filter = !(context.explicit && choices.includes(text));
  return { from: 0, to: text.length, options: choices.map((label) => ({ label })), filter };
}
