/** The editor's part in keeping secrets out of flows. */

import { post } from "../api";
import type { NewSecret } from "../form/context";
import { isObject, type Json, objectOf } from "../json";
import type { FlowFile, Outline } from "../types";
import { flowPath, setState, state } from "./store";

export async function storeSecret(secret: NewSecret) {
  await post(`${flowPath}secrets/`, secret);
  const { choices } = state();
  const names = { ...choices.names, secret: [...(choices.names.secret ?? []), secret.name].sort() };
  setState({ choices: { ...choices, names } });
}

export const checkSecretName = (name: string) => post(`${flowPath}secrets/check-name/`, { name });

/** The host of a URL, if no reference is in it. */
export const hostOf = (url: string) => url.match(/^\s*https?:\/\/([\w.-]+(?::\d+)?)(?:[/?#]|\s*$)/i)?.[1];

export const holdsPastedSecret = (outline: Outline) => outline.issues.some((issue) => issue.code === "pasted-secret");

/**
 * For the browser's copy, which is written before the server has seen an edit. A browser action's steps, and the
 * settings of an unknown node type, are typed as JSON, so their `secret` could hold a token.
 */
export function withoutTypedSecrets(file: FlowFile): FlowFile {
  const { choices, saved, types } = state();
  const isKnown = (name: Json) =>
    choices.names.secret?.includes(String(name)) || saved.includes(`"secret":${JSON.stringify(name)}`);
  const cleaned = (part: Json): Json => {
    if (Array.isArray(part)) return part.map(cleaned);
    if (!isObject(part)) return part;
    const entries = Object.entries(part).map(([key, child = null]): [string, Json] =>
      key === "secret" && typeof child === "string" && !isKnown(child) ? [key, ""] : [key, cleaned(child)],
    );
    return objectOf(entries);
  };
  const nodes = file.nodes.map((node) =>
    node.settings && (node.type === "browser.action" || !types.has(node.type))
      ? { ...node, settings: cleaned(node.settings) as typeof node.settings }
      : node,
  );
  return { ...file, nodes };
}
