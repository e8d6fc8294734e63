import { useGet } from "../../api";
import { gettext } from "../../i18n";
import type { Flow, FlowFile } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { download } from "../../ui/files";
import { attempt } from "../../ui/notices";
import { loadTheirs, save } from "../server";
import { closeDialog, flowPath, state, useEditor } from "../store";

export function ConflictDialog() {
  const clash = useEditor((now) => now.clash);
  const { data: theirs, error } = useGet<Flow & { file: FlowFile }>(`${flowPath}draft/`, clash);
  const actions = theirs && (
    <>
      <Button onClick={() => download(state().file)}>{gettext("Download mine")}</Button>
      <Button onClick={async () => (await save(theirs.revision)) && closeDialog()}>
        {gettext("Overwrite theirs")}
      </Button>
      <Button primary onClick={() => attempt(() => loadTheirs(theirs))}>
        {gettext("Load theirs")}
      </Button>
    </>
  );
  const user = theirs?.saved_by ?? gettext("Someone");
  return (
    <Dialog title={gettext("The draft has changed")} onClose={closeDialog} actions={actions}>
      <p>{error ?? gettext("%(user)s has saved changes that cannot be merged with yours.", { user })}</p>
      {clash?.length ? (
        <p className="problem warning">{gettext("They meet at: %(nodes)s.", { nodes: clash.join(", ") })}</p>
      ) : null}
      <p>{gettext("Whichever you choose replaces the other whole. The other is kept under Earlier drafts.")}</p>
    </Dialog>
  );
}
