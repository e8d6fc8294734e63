/** From a JSON Schema to the kind of control that edits it. */

import { sentence } from "../format";
import { translated } from "../i18n";
import type { Json } from "../json";
import type { Schema } from "../types";

export type Kind =
  | "any"
  | "boolean"
  | "choice"
  | "choices"
  | "json"
  | "list"
  | "map"
  | "number"
  | "object"
  | "secret"
  | "text"
  | "variants";

/** With references followed, and without null as an alternative: leaving a setting out says that. */
export function resolved(schema: Schema | boolean | undefined, root: Schema): Schema {
  if (typeof schema !== "object") return {};
  const { $ref, anyOf, ...rest } = schema;
  if ($ref) {
    const { title: _, description: __, ...target } = root.$defs?.[$ref.split("/").at(-1) ?? ""] ?? {};
    return resolved({ ...target, ...rest }, root);
  }
  const options = anyOf?.filter((each) => each.type !== "null");
  if (!options) return schema;
  return options.length === 1 ? resolved({ ...options[0], ...rest }, root) : { ...rest, anyOf: options };
}

export const optionsOf = (schema: Schema): Json[] | undefined =>
  schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);

export function kindOf(schema: Schema, root: Schema): Kind {
  if (optionsOf(schema)) return "choice";
  if (schema["x-picker"] === "secret" && schema.type === "string") return "secret";
  if (schema["x-json"]) return "json";
  if (schema["x-reference"]) return "text";
  if (schema.discriminator) return "variants";
  if (schema.anyOf) {
    const kinds = new Set(schema.anyOf.map((each) => kindOf(resolved(each, root), root)));
    if ([...kinds].some((kind) => !["text", "number", "choice"].includes(kind))) return "any";
    return kinds.has("text") ? "text" : "number";
  }
  if (schema.type === "array") return optionsOf(resolved(schema.items, root)) ? "choices" : "list";
  if (schema.type === "object") return schema.properties ? "object" : "map";
  return (
    ({ string: "text", boolean: "boolean", number: "number", integer: "number" } as const)[schema.type ?? ""] ?? "any"
  );
}

/** Pydantic's own titles, which only respell the key, have too many capitals. */
export function labelOf(key: string, { title }: Schema): string {
  const local = translated(title ?? key);
  if (local !== (title ?? key)) return local;
  const isRespelt = title?.replaceAll(" ", "_").toLowerCase() === key && !/[A-Z]{2}/.test(title);
  return !title || isRespelt ? sentence(key) : title;
}
