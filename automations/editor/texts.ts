/** Writes texts.json beside the bundle: what there is to translate, as a wheel has no sources to extract it from. */
import type { Plugin } from "vite";

const TEXT = String.raw`\s*("(?:[^"\\]|\\.)*")`;
const CALL = new RegExp(String.raw`\bgettext\((?:${TEXT})?|\bngettext\((?:${TEXT},${TEXT})?`, "g");

export function listTexts(): Plugin {
  const found = new Map<string, string[][]>();
  return {
    name: "list-texts",
    enforce: "pre",
    transform(code, id) {
      if (id.includes("node_modules") || !/\.tsx?$/.test(id) || id.endsWith("/i18n.ts")) return;
      const calls = [...code.matchAll(CALL)].map(([, ...texts]) => texts.filter(Boolean));
      if (calls.some((texts) => !texts.length)) this.error("gettext and ngettext take literals in double quotes.");
      found.set(
        id,
        calls.map((texts) => texts.map((text) => JSON.parse(text))),
      );
    },
    generateBundle() {
      const source = JSON.stringify([...found.values()].flat().sort());
      this.emitFile({ type: "asset", fileName: "texts.json", source });
    },
  };
}
