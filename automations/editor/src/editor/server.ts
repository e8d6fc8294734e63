/** Keeping the editor and the server in step. */

import { ApiError, get, messageOf, post, put } from "../api";
import { placed } from "../canvas/layout";
import { portsOf } from "../canvas/ports";
import { gettext } from "../i18n";
import { compact, type Json } from "../json";
import type { Choices, Flow, FlowFile, NodeType, Outline, Page, Schema } from "../types";
import { notify } from "../ui/notices";
import { followingOutputs, settled } from "./edits";
import { flowPath, isDirty, openDialog, setState, state, useEditor } from "./store";

const CHECK_AFTER_MS = 250;

export const getDraft = () => get<Flow & { file: FlowFile }>(`${flowPath}draft/`);
const getOutline = (file: FlowFile) => post<Outline>(`${flowPath}outline/`, { file });

export async function load() {
  const [{ file: draft, ...flow }, catalog, choices, fileSchema] = await Promise.all([
    getDraft(),
    get<Page<NodeType>>("node-types/"),
    get<Choices>(`${flowPath}choices/`),
    get<Schema>("files/schema/"),
  ]);
  const [outline, types] = [await getOutline(draft), new Map(catalog.results.map((type) => [type.name, type]))];
  const file = placed(draft, portsOf(draft, outline.outputs, types));
  setState({
    flow,
    file,
    saved: compact(file),
    past: [],
    future: [],
    selected: [],
    pins: {},
    outline,
    types,
    choices,
    fileSchema,
  });
}

/** Has the server check each edit, once the typing pauses. */
export function keepChecking() {
  let timer = 0;
  const check = (file: FlowFile) =>
    getOutline(file).then(
      (outline) => {
        if (state().file !== file) return;
        const followed = followingOutputs(file, state().outline.outputs, outline.outputs);
        // The issues of the edges that have followed are out of date, and the next check brings the right ones.
        setState({ file: followed, outline: followed === file ? outline : { ...outline, issues: [] } });
      },
      (error) => notify(messageOf(error), true),
    );
  return useEditor.subscribe(({ file }, before) => {
    if (file === before.file) return;
    clearTimeout(timer);
    timer = window.setTimeout(check, CHECK_AFTER_MS, file);
  });
}

let saving = Promise.resolve(true);

/** Whether the draft is now saved. One at a time, as each save builds on the revision of the last. */
export function save(revision?: number): Promise<boolean> {
  saving = saving.then(async () => {
    await settled();
    const { file, flow } = state();
    if (!isDirty() && revision === undefined) return true;
    try {
      setState({
        flow: await put<Flow>(`${flowPath}draft/`, { file, revision: revision ?? flow.revision }),
        saved: compact(file),
      });
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.revision !== undefined) openDialog("conflict");
      else notify(gettext("Not saved. %(reason)s", { reason: messageOf(error) }), true);
      return false;
    }
  });
  return saving;
}

/** The revision stays the one that was loaded, or the next save would overwrite someone else's without asking. */
export async function changeFlow(action: string, body = {}): Promise<Flow> {
  const flow = await post<Flow>(`${flowPath}${action}/`, body);
  setState({ flow: { ...flow, revision: state().flow.revision } });
  setState({ outline: await getOutline(state().file) });
  return flow;
}

export async function startTest(payload: Json) {
  await settled();
  const { file, pins } = state();
  const kept = Object.entries(pins).filter(([name]) => file.nodes.some((node) => node.name === name && !node.disabled));
  const { run_id } = await post<{ run_id: string }>(`${flowPath}test/`, {
    file,
    input: payload,
    pins: Object.fromEntries(kept),
  });
  setState({ testRun: run_id, payload, dialog: undefined });
}
