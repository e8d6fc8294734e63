import { Play, Rocket, TriangleAlert } from "lucide-react";
import { useMemo } from "react";
import { post } from "../api";
import { gettext, ngettext } from "../i18n";
import { compact } from "../json";
import { keyOfVisit } from "../once";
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
  attempt(async () =>
    open(runUrl((await post<{ run_id: string }>(`${flowPath}run/`, { request_key: keyOfVisit() })).run_id), "_self"),
  );

function takeOver() {
  if (confirm(gettext("New runs of the published version will act with your rights. Take the flow over?")))
    attempt(() => changeFlow("take-over"));
}

function archive() {
  if (!confirm(gettext("Archive this flow? It stops for good. Its runs stay."))) return;
  attempt(() => post(`${flowPath}archive/`).then(() => location.assign(page.flows)));
}

export function Toolbar() {
  const { flow, file, saved, outline } = useEditor();
  const { may, version } = flow;
  const dirty = useMemo(() => compact(file) !== saved, [file, saved]);
  const errors = outline.issues.filter((issue) => issue.severity === "error").length;
  const standing = dirty
    ? gettext("Unsaved changes")
    : flow.is_published
      ? gettext("Published as version %(version)s", { version })
      : version
        ? gettext("Draft; version %(version)s runs", { version })
        : gettext("Draft");
  return (
    <div className="toolbar nokey">
      <a href={page.flows}>{gettext("Flows")}</a>
      <span className="quiet">›</span>
      <input
        className="title"
        aria-label={gettext("Flow name")}
        value={file.name}
        readOnly={!may.edit}
        onChange={({ target }) => change({ ...file, name: target.value }, "name")}
      />
      <span className="quiet standing" data-dirty={dirty}>
        {may.edit ? standing : `${standing} · ${gettext("Read-only")}`}
      </span>
      <span className="grow" />
      {outline.issues.length > 0 && file.nodes.length > 0 && (
        <Button icon={TriangleAlert} className={errors ? "error" : "warning"} onClick={() => openDialog("issues")}>
          {errors
            ? ngettext("%(count)s error", "%(count)s errors", errors)
            : ngettext("%(count)s warning", "%(count)s warnings", outline.issues.length)}
        </Button>
      )}
      {version && (
        <label className="check" title={gettext("Whether the trigger starts runs")}>
          <input
            type="checkbox"
            role="switch"
            aria-checked={flow.enabled}
            checked={flow.enabled}
            disabled={!(flow.enabled ? may.edit : may.publish)}
            onChange={() => attempt(() => changeFlow(flow.enabled ? "disable" : "enable"))}
          />
          {gettext("Enabled")}
        </label>
      )}
      <a className="control" href={`${page.runs}?flow=${flow.id}`}>
        {gettext("Runs")}
      </a>
      {may.edit && (
        <>
          <Button icon={Play} onClick={() => openDialog("test")}>
            {gettext("Test")}
          </Button>
          <Button disabled={!dirty} onClick={() => save()}>
            {gettext("Save")}
          </Button>
          <Button
            icon={Rocket}
            primary
            disabled={!may.publish}
            title={may.publish ? "" : gettext("Only its owner, %(owner)s, may publish it.", { owner: flow.owner_name })}
            onClick={async () => (await save()) && openDialog("publish")}
          >
            {gettext("Publish")}
          </Button>
        </>
      )}
      <Menu
        items={{
          [gettext("Run now")]: may.run && version !== null && runNow,
          [gettext("Flow settings")]: () => openDialog("settings"),
          [gettext("Version history")]: () => openDialog("versions"),
          [gettext("Earlier drafts")]: may.edit && (() => openDialog("drafts")),
          [gettext("Edit as JSON")]: may.edit && (() => openDialog("source")),
          [gettext("Import a file")]: may.edit && importFile,
          [gettext("Export")]: () => download(file),
          [gettext("Keyboard shortcuts")]: may.edit && (() => openDialog("keys")),
          [gettext("Take over")]: may.take_over && takeOver,
          [gettext("Archive")]: may.edit && archive,
        }}
      />
    </div>
  );
}
