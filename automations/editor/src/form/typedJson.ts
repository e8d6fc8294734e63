/** JSON as people type it into a setting: with references in its strings, or in place of values. */

import { messageOf } from "../api";
import { gettext } from "../i18n";
import { compact, type Json, parse } from "../json";

// It finds only where a reference ends. What it means is for the server to say.
const REFERENCE = String.raw`\{\{(?:"(?:[^"\\]|\\.)*"|\\.|[^"\\])*?\}\}`;
// The lookahead makes each part atomic. Backtracking through an unclosed string would take exponential time.
const STRING = String.raw`"(?:(?=(?<part>${REFERENCE}|\\.|[^"\\]))\k<part>)*"`;
const PIECES = new RegExp(String.raw`(${STRING}|${REFERENCE})(\s*:)?`, "gs");
const STRICT_PIECES = /("([^"\\]|\\.)*")(\s*:)?/gs;
const START = /^\s*(\{\s*(["'“}]|\w+\s*:|\{\{[^}]*\}\}\s*:)|\[\s*(["'“[]|\{(?!\{)|\]\s*$))/;
const PLAIN_LIST = /^\s*\[\s*(-?\d|\{\{|true\b|false\b|null\b)([^\],]*,[^\]]*|.*\]\s*)$/s;

/** Whether it is meant as an object or a list. "[urgent] Call back" and "{{ $json }}" are not. */
export const looksLikeJson = (text: string) => START.test(text) || PLAIN_LIST.test(text);

/**
 * A bare reference becomes a string that holds it alone, which keeps its value's type when the flow runs.
 * So no value is ever spliced into JSON text.
 */
export function readJson(text: string, literal: boolean): { value?: Json; problem?: string } {
  try {
    return { value: parse(literal ? text : quoted(text)) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

function quoted(text: string): string {
  const isJson = !readJson(text, true).problem;
  return text.replace(isJson ? STRICT_PIECES : PIECES, (_, piece: string, __, colon = "") => {
    if (colon && piece.includes("{{")) throw new Error(gettext("A name cannot hold a reference. Only a value can."));
    if (!piece.startsWith('"')) return compact(piece);
    return (isJson ? piece : piece.replace(new RegExp(REFERENCE, "gs"), escaped)) + colon;
  });
}

/** Quotes in a reference need no backslash, even inside a string. */
const escaped = (reference: string) => (/(?<!\\)"/.test(reference) ? compact(reference).slice(1, -1) : reference);
