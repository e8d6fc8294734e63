import { useState } from "react";
import { get, useGet } from "../../api";
import { when } from "../../format";
import { gettext } from "../../i18n";
import type { Flow, FlowFile, Page } from "../../types";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { attempt } from "../../ui/notices";
import { replaceFile } from "../edits";
import { changeFlow } from "../server";
import { closeDialog, flowPath, useEditor } from "../store";
import { Diff } from "./Diff";
import { Published } from "./PublishDialog";

interface Version {
  version: number;
  author: string | null;
  created_at: string;
}

export function VersionsDialog() {
  const { may, version: current } = useEditor((state) => state.flow);
  const versions = useGet<Page<Version>>(`${flowPath}versions/?limit=500`).data?.results;
  const [chosen, choose] = useState(current);
  const [published, setPublished] = useState<Flow>();
  if (published) return <Published flow={published} />;
  const restore = async () => {
    replaceFile((await get<{ file: FlowFile }>(`${flowPath}versions/${chosen}/`)).file);
    closeDialog();
  };
  const rollBack = async () => setPublished(await changeFlow(`versions/${chosen}/roll-back`));
  const actions = chosen && may.edit && (
    <>
      {may.publish && chosen !== current && (
        <Button onClick={() => attempt(rollBack)}>
          {gettext("Publish version %(version)s again", { version: chosen })}
        </Button>
      )}
      <Button primary onClick={() => attempt(restore)}>
        {gettext("Open version %(version)s in the editor", { version: chosen })}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Version history")} className="wide" onClose={closeDialog} actions={actions}>
      {chosen ? (
        <div className="versions">
          <div className="list">
            {versions?.map(({ version, author, created_at }) => (
              <button type="button" key={version} aria-current={version === chosen} onClick={() => choose(version)}>
                <span className="names">
                  <strong>
                    {version === current
                      ? gettext("Version %(version)s, which runs", { version })
                      : gettext("Version %(version)s", { version })}
                  </strong>
                  <span>
                    {when(created_at)}
                    {author && `, ${author}`}
                  </span>
                </span>
              </button>
            ))}
          </div>
          <Diff path={`diff/?old=${chosen - 1}&new=${chosen}`} />
        </div>
      ) : (
        <p className="quiet">{gettext("Nothing has been published yet.")}</p>
      )}
    </Dialog>
  );
}
