import { useGet } from "../api";
import { gettext, ngettext } from "../i18n";
import { runUrl } from "../page";
import type { Run, RunMap } from "../types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Linked } from "../ui/Linked";
import { Warning } from "./UnknownOutcome";

interface Repeat {
  flow: string;
  node: string;
  type: string;
  done: number;
  tried: number;
}

export function StartedOverBanner({ run }: { run: Run }) {
  if (!run.successor) return null;
  return (
    <div className="banner" role="status">
      <span>
        <Linked text={gettext("This run has been started over, as <a>a new run</a>.")} href={runUrl(run.successor)} />
      </span>
    </div>
  );
}

interface Props {
  map: RunMap;
  onClose: () => void;
  onConfirm: () => Promise<void>;
}

export function StartOverDialog({ map, onClose, onConfirm }: Props) {
  const { run } = map;
  const { data, error } = useGet<{ steps: Repeat[] }>(`runs/${run.id}/repeats/`);
  const actions = (
    <>
      <Button data-focus onClick={onClose}>
        {gettext("Do not start over")}
      </Button>
      <Button primary disabled={!data} onClick={onConfirm}>
        {gettext("Start over")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Start this run over?")} onClose={onClose} actions={actions}>
      <p>
        {run.version === null
          ? gettext("A new test begins at the trigger, with the same payload.")
          : gettext("A new run of the published version begins at the trigger, with the same payload.")}
      </p>
      {data?.steps.length ? (
        <div className="problem warning">
          {gettext("These steps have an effect, and will be done again:")}
          {data.steps.map(({ flow, node, type, done, tried }) => (
            <p key={`${flow} ${node} ${type}`}>
              <strong>{flow === run.flow_name ? node : `${flow} › ${node}`}</strong> <code>{type}</code>{" "}
              {done > 0 && `${ngettext("Done %(count)s time.", "Done %(count)s times.", done)} `}
              {tried > 0 &&
                ngettext("Tried %(count)s time without success.", "Tried %(count)s times without success.", tried)}
            </p>
          ))}
        </div>
      ) : (
        <p className="quiet">{error ?? (data ? gettext("No step with an effect has run.") : gettext("Loading…"))}</p>
      )}
      {map.unknown.length > 0 && (
        <p className="problem warning">
          <Warning map={map} />
        </p>
      )}
    </Dialog>
  );
}
