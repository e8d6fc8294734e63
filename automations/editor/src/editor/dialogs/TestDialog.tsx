import { Play } from "lucide-react";
import { useState } from "react";
import { get, messageOf, useGet } from "../../api";
import { TextEditor } from "../../form/TextEditor";
import { sentence, when } from "../../format";
import { gettext, ngettext } from "../../i18n";
import { parse, pretty } from "../../json";
import { page } from "../../page";
import type { Page, Run, Step } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { statusName } from "../../ui/Status";
import { startTest } from "../server";
import { closeDialog, useEditor } from "../store";
import { OthersChanges } from "./Diff";

const MOST_NAMED = 8;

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
    if (step?.output == null) throw new Error(gettext("You may not see that run's payload."));
    setText(pretty(step.output));
  };
  const acting = file.nodes.filter(
    (node) => !node.disabled && !Object.hasOwn(pins, node.name) && types.get(node.type)?.effect !== "pure",
  );
  const nodes = acting
    .slice(0, MOST_NAMED)
    .map((node) => node.name)
    .join(", ");
  const more = acting.length - MOST_NAMED;
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button icon={Play} primary data-focus onClick={() => report(async () => startTest(parse(text)))}>
        {gettext("Run the test")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Test the flow")} onClose={closeDialog} actions={actions}>
      <OthersChanges />
      <div className="line">
        <h3>{gettext("The trigger's payload")}</h3>
        <select
          aria-label={gettext("Take the payload from")}
          value=""
          onChange={({ target }) => report(() => takeFrom(target.value))}
        >
          <option value="">{gettext("Take it from…")}</option>
          <option value="sample">{gettext("A sample")}</option>
          {runs?.map((run) => (
            <option key={run.id} value={run.id}>
              {when(run.created_at)}: {sentence(run.origin)}, {statusName(run.status)}
            </option>
          ))}
        </select>
      </div>
      <div className="tall">
        <TextEditor label={gettext("Payload")} value={text} onChange={setText} language="json" literal />
      </div>
      {acting.length > 0 && (
        <p className="problem warning">
          {more > 0
            ? ngettext(
                "These nodes act for real, with your rights: %(nodes)s and %(count)s more.",
                "These nodes act for real, with your rights: %(nodes)s and %(count)s more.",
                more,
                { nodes },
              )
            : gettext("These nodes act for real, with your rights: %(nodes)s.", { nodes })}
        </p>
      )}
    </Dialog>
  );
}
