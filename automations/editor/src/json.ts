/** JSON in which a number keeps its digits, and an object the order of its keys, also where JavaScript would not. */
import { LosslessNumber, parse as parseWith, stringify } from "lossless-json";

export type Json = null | boolean | number | LosslessNumber | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const exact = (text: string) => (String(Number(text)) === text ? Number(text) : new LosslessNumber(text));

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?/gs;

export function parse<T = Json>(text: string): T {
  const value = parseWith(text, null, exact);
  if (!/"\d+"\s*:/.test(text)) return value as T;
  // Read again with a mark before each key, so that none is a whole number.
  const marked = text.replace(STRING, (string, colon) => (colon ? `"_${string.slice(1)}` : string));
  return unmarked(parseWith(marked, null, exact)) as T;
}

function unmarked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unmarked);
  return isObject(value) ? objectOf(Object.entries(value).map(([key, each]) => [key.slice(1), unmarked(each)])) : value;
}

/** `Object.fromEntries` would move keys that are whole numbers to the front, and so reorder a table's columns. */
export function objectOf<T>(entries: [string, T][]): Record<string, T> {
  const [object, keys] = [Object.fromEntries(entries), [...new Set(entries.map(([key]) => key))]];
  const isInOrder = Object.keys(object).every((key, index) => key === keys[index]);
  return isInOrder ? object : new Proxy(object, { ownKeys: () => keys });
}

export const compact = (value: unknown) => stringify(value) ?? "";
export const pretty = (value: unknown) => stringify(value, null, 2) ?? "";
export const toNumber = (text: string) => (NUMBER.test(text) ? exact(text) : undefined);
export const toText = (value: unknown) => (typeof value === "string" ? value : value == null ? "" : compact(value));
export const isNumber = (value: unknown) => typeof value === "number" || value instanceof LosslessNumber;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);
}

/** For tables whose keys users choose, where "constructor" is a name like any other. */
export function own<T>(table: Record<string, T> | undefined, key: string): T | undefined {
  return table && Object.hasOwn(table, key) ? table[key] : undefined;
}

/** A copy with one key set, or without it. */
export function withKey<T extends object>(object: T, key: string, value: unknown): T {
  const entries = Object.entries(object);
  return objectOf(value === undefined ? entries.filter(([name]) => name !== key) : [...entries, [key, value]]) as T;
}
