import { gettext } from "../../i18n";
import { Dialog } from "../../ui/Dialog";
import { SHORTCUTS } from "../shortcuts";
import { closeDialog, setState, useEditor } from "../store";

export function IssuesDialog() {
  const { issues } = useEditor((state) => state.outline);
  return (
    <Dialog title={gettext("Issues")} onClose={closeDialog}>
      <div className="list">
        {issues.map(({ node, message, severity }) => (
          <button
            type="button"
            key={`${node} ${message}`}
            onClick={() => setState({ selected: node ? [node] : [], dialog: undefined })}
          >
            <span
              className={`dot ${severity}`}
              role="img"
              aria-label={severity === "error" ? gettext("Error") : gettext("Warning")}
            />
            <span>
              {node && <strong>{node}: </strong>}
              {message}
            </span>
          </button>
        ))}
      </div>
    </Dialog>
  );
}

export function KeysDialog() {
  return (
    <Dialog title={gettext("Keyboard shortcuts")} onClose={closeDialog}>
      <dl className="facts keys">
        {Object.entries(SHORTCUTS).map(([keys, meaning]) => (
          <div key={keys}>
            <dt>{keys}</dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
