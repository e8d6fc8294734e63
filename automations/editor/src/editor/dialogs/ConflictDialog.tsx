import { useGet } from "../../api";
import { gettext } from "../../i18n";
import { compact } from "../../json";
import type { Flow, FlowFile } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { download } from "../../ui/files";
import { replaceFile } from "../edits";
import { save } from "../server";
import { closeDialog, flowPath, setState, state } from "../store";

export function ConflictDialog() {
  const { data: theirs, error } = useGet<Flow & { file: FlowFile }>(`${flowPath}draft/`);
  const actions = theirs && (
    <>
      <Button onClick={() => download(state().file)}>{gettext("Download mine")}</Button>
      <Button onClick={async () => (await save(theirs.revision)) && closeDialog()}>
        {gettext("Overwrite theirs")}
      </Button>
      <Button
        primary
        onClick={() => {
          replaceFile(theirs.file);
          setState({ flow: theirs, saved: compact(state().file), dialog: undefined });
        }}
      >
        {gettext("Load theirs")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("The draft has changed")} onClose={closeDialog} actions={actions}>
      <p>
        {error ??
          gettext("%(user)s has saved this draft since you opened it. If you load theirs, Undo brings yours back.", {
            user: theirs?.saved_by ?? gettext("Someone"),
          })}
      </p>
    </Dialog>
  );
}
