import { useState } from "react";
import { get, useGet } from "../../api";
import { when } from "../../format";
import { gettext } from "../../i18n";
import type { FlowFile, Page } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { attempt } from "../../ui/notices";
import { replaceFile } from "../edits";
import { setAside } from "../server";
import { closeDialog, flowPath, useEditor } from "../store";
import { Diff } from "./Diff";

interface Draft {
  id: number;
  revision: number | null;
  saved_by: string;
  saved_at: string;
}

export function DraftsDialog() {
  const current = useEditor((state) => state.flow.revision);
  const { data, error } = useGet<Page<Draft>>(`${flowPath}drafts/?limit=500`);
  const [picked, pick] = useState<number>();
  const drafts = data?.results ?? [];
  const chosen = picked ?? (drafts.find(({ revision }) => revision !== current) ?? drafts[0])?.id;
  const open = async () => {
    const { file } = await get<{ file: FlowFile }>(`${flowPath}drafts/${chosen}/`);
    await setAside();
    replaceFile(file);
    closeDialog();
  };
  const actions = chosen && (
    <Button primary onClick={() => attempt(open)}>
      {gettext("Open it in the editor")}
    </Button>
  );
  return (
    <Dialog title={gettext("Earlier drafts")} className="wide" onClose={closeDialog} actions={actions}>
      {chosen ? (
        <div className="versions">
          <div className="list">
            {drafts.map(({ id, revision, saved_by, saved_at }) => (
              <button type="button" key={id} aria-current={id === chosen} onClick={() => pick(id)}>
                <span className="names">
                  <strong>
                    {revision === null
                      ? gettext("Set aside, never saved")
                      : gettext("Revision %(revision)s", { revision })}
                  </strong>
                  <span>
                    {when(saved_at)}
                    {saved_by && `, ${saved_by}`}
                  </span>
                </span>
              </button>
            ))}
          </div>
          <div>
            <h3>{gettext("How it differs from the saved draft")}</h3>
            <Diff path={`drafts/${chosen}/diff/`} />
          </div>
        </div>
      ) : (
        <p className="quiet">{error ?? (data ? gettext("None.") : gettext("Loading…"))}</p>
      )}
    </Dialog>
  );
}
