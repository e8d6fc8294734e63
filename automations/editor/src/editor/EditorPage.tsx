import { useReactFlow } from "@xyflow/react";
import { LayoutGrid, Plus, Redo2, Undo2, X, Zap } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { messageOf } from "../api";
import { Canvas, FIT } from "../canvas/Canvas";
import { portsOf } from "../canvas/ports";
import { gettext } from "../i18n";
import { runUrl } from "../page";
import { WaitsFor } from "../run/RunSummary";
import { useRunMap } from "../run/useRunMap";
import type { Flow, Run } from "../types";
import { Button } from "../ui/Button";
import { Status } from "../ui/Status";
import { DIALOGS } from "./dialogs";
import { editing, slotAfterSelection, tidy } from "./edits";
import { NodePanel } from "./NodePanel";
import { Palette } from "./Palette";
import { keepChecking, load } from "./server";
import { listenForShortcuts } from "./shortcuts";
import { panelOf, redo, select, setState, undo, useEditor } from "./store";
import { Toolbar } from "./Toolbar";
import { Unsaved } from "./Unsaved";

export function EditorPage() {
  const [message, setMessage] = useState(gettext("Loading…"));
  const isLoaded = useEditor((state) => "file" in state);
  useEffect(() => {
    load().catch((error) => setMessage(messageOf(error)));
  }, []);
  return isLoaded ? <Editor /> : <p className="loading">{message}</p>;
}

function Editor() {
  const { flow, file, outline, types, selected, pins, testRun, slot, dialog } = useEditor();
  const { map } = useRunMap(testRun);
  const mayEdit = flow.may.edit;
  useEffect(keepChecking, []);
  useEffect(() => (mayEdit ? listenForShortcuts() : undefined), [mayEdit]);
  const picture = useMemo(
    () => ({
      file,
      types,
      ports: portsOf(file, outline.outputs, types),
      selected,
      issues: outline.issues,
      pins,
      run: map?.nodes,
    }),
    [file, types, outline, selected, pins, map],
  );
  const node = selected.length === 1 ? file.nodes.find(({ name }) => name === selected[0]) : undefined;
  const OpenDialog = dialog && DIALOGS[dialog];
  return (
    <>
      <Toolbar />
      {flow.problems.length > 0 && <Problems flow={flow} />}
      {mayEdit && <Unsaved />}
      <div className="workspace">
        <Canvas picture={picture} onSelect={select} editing={mayEdit ? editing : undefined}>
          {mayEdit && <Tools />}
          {mayEdit && !file.nodes.length && (
            <div className="empty">
              <p>{gettext("Every flow begins with a trigger.")}</p>
              <Button icon={Zap} primary onClick={() => editing.onAdd({})}>
                {gettext("Choose a trigger")}
              </Button>
            </div>
          )}
          {map && <TestBar run={map.run} />}
        </Canvas>
        {node && <NodePanel key={panelOf(node.name)} node={node} map={map} />}
      </div>
      {slot && <Palette slot={slot} />}
      {OpenDialog && <OpenDialog />}
    </>
  );
}

function Problems({ flow }: { flow: Flow }) {
  return (
    <section className="cannot-work" aria-label={gettext("Problems")}>
      <strong>{gettext("Version %(version)s, which is published, cannot work", { version: flow.version })}</strong>
      <ul>
        {flow.problems.map((sentence) => (
          <li key={sentence}>{sentence}</li>
        ))}
      </ul>
    </section>
  );
}

function Tools() {
  const { past, future } = useEditor();
  const view = useReactFlow();
  const tidyAndFit = () => {
    tidy();
    requestAnimationFrame(() => view.fitView(FIT));
  };
  return (
    <div className="floating tools">
      <Button icon={Plus} title={gettext("Add a node (N)")} onClick={() => editing.onAdd(slotAfterSelection())}>
        {gettext("Add node")}
      </Button>
      <Button icon={Undo2} repeats label={gettext("Undo")} disabled={!past.length} onClick={undo} />
      <Button icon={Redo2} repeats label={gettext("Redo")} disabled={!future.length} onClick={redo} />
      <Button icon={LayoutGrid} label={gettext("Tidy up")} onClick={tidyAndFit} />
    </div>
  );
}

function TestBar({ run }: { run: Run }) {
  return (
    <div className="floating test-bar" role="status">
      <Status status={run.status} />
      <span className="grow" title={run.error ?? ""}>
        {run.error ?? <WaitsFor run={run} />}
      </span>
      <a href={runUrl(run.id)} target="_blank" rel="noopener">
        {gettext("Open the test")}
      </a>
      <Button icon={X} label={gettext("Clear the test")} onClick={() => setState({ testRun: undefined })} />
    </div>
  );
}
