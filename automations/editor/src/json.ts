/** JSON in which a number keeps its digits, also where JavaScript would round it. */
import { LosslessNumber, parse as parseWith, stringify } from "lossless-json";

export type Json = null | boolean | number | LosslessNumber | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const exact = (text: string) => (String(Number(text)) === text ? Number(text) : new LosslessNumber(text));

export const parse = <T = Json>(text: string) => parseWith(text, null, exact) as T;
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
  const { [key]: _, ...rest } = object as Record<string, unknown>;
  return (value === undefined ? rest : { ...object, [key]: value }) as T;
}
