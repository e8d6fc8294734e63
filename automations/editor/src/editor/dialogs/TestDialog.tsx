import { Play } from "lucide-react";
import { useState } from "react";
import { get, messageOf, useGet } from "../../api";
import { TextEditor } from "../../form/TextEditor";
import { sentence, when } from "../../format";
import { parse, pretty } from "../../json";
import { page } from "../../page";
import type { Page, Run, Step } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { startTest } from "../server";
import { closeDialog, useEditor } from "../store";

export function TestDialog() {
  const { outline, payload, file, types, pins } = useEditor();
  const [text, setText] = useState(pretty(payload ?? outline.sample));
  const [problem, setProblem] = useState("");
  const runs = useGet<Page<Run>>(`runs/?flow=${page.id}&limit=20`).data?.results.filter((run) => run.started_at);
  const report = (act: () => Promise<unknown>) => act().catch((error) => setProblem(messageOf(error)));
  const takeFrom = async (source: string) => {
    const step =
      source === "sample"
        ? { output: outline.sample }
        : (await get<Page<Step>>(`runs/${source}/steps/?limit=1`)).results[0];
    if (step?.output == null) throw new Error("You may not see that run's payload.");
    setText(pretty(step.output));
  };
  const acting = file.nodes.filter(
    (node) => !node.disabled && !Object.hasOwn(pins, node.name) && types.get(node.type)?.effect !== "pure",
  );
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button icon={Play} primary data-focus onClick={() => report(async () => startTest(parse(text)))}>
        Run the test
      </Button>
    </>
  );
  return (
    <Dialog title="Test the flow" onClose={closeDialog} actions={actions}>
      <div className="line">
        <h3>The trigger's payload</h3>
        <select
          aria-label="Take the payload from"
          value=""
          onChange={({ target }) => report(() => takeFrom(target.value))}
        >
          <option value="">Take it from…</option>
          <option value="sample">A sample</option>
          {runs?.map((run) => (
            <option key={run.id} value={run.id}>
              {when(run.created_at)}: {sentence(run.origin)}, {run.status.replaceAll("_", " ")}
            </option>
          ))}
        </select>
      </div>
      <div className="tall">
        <TextEditor label="Payload" value={text} onChange={setText} language="json" literal />
      </div>
      {acting.length > 0 && (
        <p className="problem warning">
          These nodes act for real, with your rights:{" "}
          {acting
            .slice(0, 8)
            .map((node) => node.name)
            .join(", ")}
          {acting.length > 8 && ` and ${acting.length - 8} more`}.
        </p>
      )}
    </Dialog>
  );
}
