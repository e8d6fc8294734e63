import { upload } from "../api";
import { pretty } from "../json";
import { page } from "../page";
import type { FlowFile } from "../types";

/** In the editor, a file with a pasted secret is refused here, before it is on the canvas and so in the browser's copy. */
export const readFlowFile = async (source: Blob | string) =>
  (await upload<{ file: FlowFile }>(`files/read/?flow=${page.name === "editor" ? page.id : ""}`, source)).file;

export function chooseFile(use: (file: File) => void) {
  const input = Object.assign(document.createElement("input"), { type: "file", accept: ".json,application/json" });
  input.onchange = () => input.files?.[0] && use(input.files[0]);
  input.click();
}

export function download(file: FlowFile) {
  const href = URL.createObjectURL(new Blob([`${pretty(file)}\n`], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${file.name}.json` }).click();
  URL.revokeObjectURL(href);
}
