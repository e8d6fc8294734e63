/** The parts of the file that are not on the canvas. */

import { useState } from "react";
import { messageOf } from "../../api";
import { FormContext } from "../../form/context";
import { Field } from "../../form/Field";
import { Fields } from "../../form/objects";
import { TextEditor } from "../../form/TextEditor";
import { gettext } from "../../i18n";
import { pretty, withKey } from "../../json";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { readFlowFile } from "../../ui/files";
import { replaceFile } from "../edits";
import { change, closeDialog, useEditor } from "../store";

export function SettingsDialog() {
  const { file, fileSchema: root, flow, choices, outline } = useEditor();
  const problems = outline.issues.filter(
    (issue) => issue.code === "invalid-file" || (!issue.node && issue.code === "invalid-reference"),
  );
  const actions = (
    <>
      <span className="grow bad">{problems[0]?.message}</span>
      <Button primary onClick={closeDialog}>
        {gettext("Done")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Flow settings")} onClose={closeDialog} actions={actions}>
      <FormContext value={{ root, readOnly: !flow.may.edit, choices: (picker) => choices.names[picker] ?? [] }}>
        <p className="quiet">
          {flow.owner_name === null
            ? gettext("Its runs act as its owner, who no longer exists.")
            : gettext("Its runs act as its owner, %(owner)s.", { owner: flow.owner_name })}
        </p>
        <fieldset disabled={!flow.may.edit}>
          <Field
            schema={{ type: "string" }}
            label={gettext("Description")}
            value={file.description}
            onChange={(text) => change(withKey(file, "description", text), "description")}
            literal
          />
          <Fields
            schema={root.$defs?.FlowSettings ?? {}}
            value={file.settings ?? {}}
            onChange={(settings, key) => change({ ...file, settings }, key)}
            literal
          />
        </fieldset>
      </FormContext>
    </Dialog>
  );
}

export function SourceDialog() {
  const original = pretty(useEditor((state) => state.file));
  const [text, setText] = useState(original);
  const [problem, setProblem] = useState("");
  const apply = () =>
    readFlowFile(text)
      .then(replaceFile)
      .then(closeDialog, (error) => setProblem(messageOf(error)));
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button primary onClick={apply}>
        {gettext("Apply")}
      </Button>
    </>
  );
  return (
    <Dialog
      title={gettext("The flow file")}
      className="wide"
      onClose={() => (text === original || confirm(gettext("Discard what you typed?"))) && closeDialog()}
      actions={actions}
    >
      <TextEditor label={gettext("Flow file")} value={text} onChange={setText} language="json" literal />
    </Dialog>
  );
}
