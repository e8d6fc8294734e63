/** Keeping the editor and the server in step. */

import { ApiError, get, messageOf, post, put } from "../api";
import { placed } from "../canvas/layout";
import { portsOf } from "../canvas/ports";
import { gettext } from "../i18n";
import { compact, type Json, parse } from "../json";
import { newKey, oneAtATime } from "../once";
import type { Choices, Flow, FlowFile, NodeType, Outline, Page, Schema } from "../types";
import { notify } from "../ui/notices";
import { followingOutputs, settled, withPositions } from "./edits";
import { adopt, base, closeDialog, flowPath, isDirty, type MergedIn, setState, state, useEditor } from "./store";

const CHECK_AFTER_MS = 250;

const getDraft = () => get<Flow & { file: FlowFile }>(`${flowPath}draft/`);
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

/**
 * Whether the draft is now saved. One at a time, as each save builds on the revision of the last.
 * The server merges it with what others have saved, unless the user has chosen to overwrite a revision.
 */
export function save(overwriting?: number): Promise<boolean> {
  saving = saving.then(async () => {
    await settled();
    if (!isDirty() && overwriting === undefined) return true;
    try {
      await send(overwriting);
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.revision !== undefined)
        setState({ dialog: "conflict", clash: error.nodes });
      else notify(gettext("Not saved. %(reason)s", { reason: messageOf(error) }), true);
      return false;
    }
  });
  return saving;
}

async function send(overwriting?: number) {
  const { file, behind } = state();
  const { revision, text } = overwriting === undefined ? base() : { revision: overwriting, text: undefined };
  const body = { file, revision, base: text && parse(text) };
  const answer = await put<Flow & { file?: FlowFile; merged_in?: MergedIn }>(`${flowPath}draft/`, body);
  const { file: merged, merged_in, ...flow } = answer;
  const earlier = state().mergedIn?.filter(({ diff }) => diff !== merged_in?.diff) ?? [];
  if (merged_in?.diff) setState({ mergedIn: [...earlier, merged_in] });
  // After a merge or an overwrite there is nothing to undo: the earlier steps were edits of another draft.
  const steps = merged || behind || overwriting !== undefined ? { past: [], future: [] } : {};
  if (!merged) {
    const stillBehind = state().behind === behind ? undefined : state().behind;
    return setState({ flow, saved: compact(file), behind: stillBehind, ...steps });
  }
  if (state().file === file) adopt(flow, withPositions(merged), []);
  // What was typed meanwhile is an edit of the file that was sent, and the next save merges it.
  else setState({ flow, saved: compact(merged), behind: { revision, text: compact(file) }, ...steps });
  notify(gettext("Saved, and merged with the changes that were saved meanwhile."));
}

/** Keeps unsaved work among the server's earlier drafts, before something takes its place on the canvas. */
export async function setAside() {
  if (isDirty()) await post(`${flowPath}drafts/`, { file: state().file });
}

export async function loadTheirs({ file, ...flow }: Flow & { file: FlowFile }) {
  await setAside();
  adopt(flow, withPositions(file));
  closeDialog();
}

/** The revision stays the one that was loaded, or the next save would overwrite someone else's without asking. */
export async function changeFlow(action: string, body = {}): Promise<Flow> {
  const flow = await post<Flow>(`${flowPath}${action}/`, body);
  setState({ flow: { ...flow, revision: state().flow.revision } });
  setState({ outline: await getOutline(state().file) });
  return flow;
}

/** A test whose answer was lost may have started, so asking for the same one again uses the same key. */
let unanswered: { text: string; key: string } | undefined;

export const startTest = oneAtATime(async (payload: Json) => {
  await settled();
  const { file, pins } = state();
  const kept = Object.entries(pins).filter(([name]) => file.nodes.some((node) => node.name === name && !node.disabled));
  const body = { file, input: payload, pins: Object.fromEntries(kept) };
  if (unanswered?.text !== compact(body)) unanswered = { text: compact(body), key: newKey() };
  const { run_id } = await post<{ run_id: string }>(`${flowPath}test/`, { ...body, request_key: unanswered.key });
  unanswered = undefined;
  setState({ testRun: run_id, payload, dialog: undefined });
});
