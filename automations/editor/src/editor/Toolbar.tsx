import { Play, Rocket, TriangleAlert } from "lucide-react";
import { useMemo } from "react";
import { post } from "../api";
import { plural } from "../format";
import { compact } from "../json";
import { page, runUrl } from "../page";
import { Button } from "../ui/Button";
import { chooseFile, download, readFlowFile } from "../ui/files";
import { Menu } from "../ui/Menu";
import { attempt } from "../ui/notices";
import { replaceFile } from "./edits";
import { changeFlow, save } from "./server";
import { change, flowPath, openDialog, state, useEditor } from "./store";

const importFile = () =>
  chooseFile((chosen) =>
    attempt(async () => replaceFile({ ...(await readFlowFile(chosen)), name: state().file.name })),
  );
const runNow = () =>
  attempt(async () => open(runUrl((await post<{ run_id: string }>(`${flowPath}run/`)).run_id), "_self"));

function takeOver() {
  if (confirm("New runs of the published version will act with your rights. Take the flow over?"))
    attempt(() => changeFlow("take-over"));
}

function archive() {
  if (!confirm("Archive this flow? It stops for good. Its runs stay.")) return;
  attempt(() => post(`${flowPath}archive/`).then(() => location.assign(page.flows)));
}

export function Toolbar() {
  const { flow, file, saved, outline } = useEditor();
  const { may, version } = flow;
  const dirty = useMemo(() => compact(file) !== saved, [file, saved]);
  const errors = outline.issues.filter((issue) => issue.severity === "error").length;
  const standing = dirty
    ? "Unsaved changes"
    : flow.is_published
      ? `Published as version ${version}`
      : version
        ? `Draft; version ${version} runs`
        : "Draft";
  return (
    <div className="toolbar nokey">
      <a href={page.flows}>Flows</a>
      <span className="quiet">›</span>
      <input
        className="title"
        aria-label="Flow name"
        value={file.name}
        readOnly={!may.edit}
        onChange={({ target }) => change({ ...file, name: target.value }, "name")}
      />
      <span className="quiet standing" data-dirty={dirty}>
        {may.edit ? standing : `${standing} · Read-only`}
      </span>
      <span className="grow" />
      {outline.issues.length > 0 && file.nodes.length > 0 && (
        <Button icon={TriangleAlert} className={errors ? "error" : "warning"} onClick={() => openDialog("issues")}>
          {errors ? plural(errors, "error") : plural(outline.issues.length, "warning")}
        </Button>
      )}
      {version && (
        <label className="check" title="Whether the trigger starts runs">
          <input
            type="checkbox"
            role="switch"
            aria-checked={flow.enabled}
            checked={flow.enabled}
            disabled={!(flow.enabled ? may.edit : may.publish)}
            onChange={() => attempt(() => changeFlow(flow.enabled ? "disable" : "enable"))}
          />
          Enabled
        </label>
      )}
      <a className="control" href={`${page.runs}?flow=${flow.id}`}>
        Runs
      </a>
      {may.edit && (
        <>
          <Button icon={Play} onClick={() => openDialog("test")}>
            Test
          </Button>
          <Button disabled={!dirty} onClick={() => save()}>
            Save
          </Button>
          <Button
            icon={Rocket}
            primary
            disabled={!may.publish}
            title={may.publish ? "" : `Only its owner, ${flow.owner_name}, may publish it.`}
            onClick={async () => (await save()) && openDialog("publish")}
          >
            Publish
          </Button>
        </>
      )}
      <Menu
        items={{
          "Run now": may.run && version !== null && runNow,
          "Flow settings": () => openDialog("settings"),
          "Version history": () => openDialog("versions"),
          "Edit as JSON": may.edit && (() => openDialog("source")),
          "Import a file": may.edit && importFile,
          Export: () => download(file),
          "Keyboard shortcuts": may.edit && (() => openDialog("keys")),
          "Take over": may.take_over && takeOver,
          Archive: may.edit && archive,
        }}
      />
    </div>
  );
}
