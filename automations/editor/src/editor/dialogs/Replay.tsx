import { History } from "lucide-react";
import { useState } from "react";
import { post } from "../../api";
import { place, when } from "../../format";
import { gettext, ngettext } from "../../i18n";
import { compact, type Json } from "../../json";
import { runUrl } from "../../page";
import { Button } from "../../ui/Button";
import { attempt } from "../../ui/notices";
import { flowPath } from "../store";

interface Change {
  path?: string;
  before?: Json;
  after?: Json;
}

interface Difference extends Change {
  kind: string;
  text: string;
  node: string | null;
  iteration: number[];
  changes?: Change[];
}

interface Report {
  found: number;
  replayed: number;
  same: number;
  different: number;
  runs: { run: string; created_at: string; differences: Difference[] }[];
}

export function Replay() {
  const [report, setReport] = useState<Report>();
  if (!report) {
    return (
      <div className="line">
        <Button icon={History} onClick={() => attempt(async () => setReport(await post<Report>(`${flowPath}replay/`)))}>
          {gettext("Replay past runs")}
        </Button>
        <span className="quiet">
          {gettext("Shows what this would have changed in the last 100 runs. It has no effect.")}
        </span>
      </div>
    );
  }
  const left = report.found - report.replayed;
  return (
    <section aria-label={gettext("Replay")}>
      <p className={`problem ${report.different ? "warning" : ""}`}>
        {report.found
          ? ngettext(
              "Of %(count)s run, %(different)s would have gone differently.",
              "Of %(count)s runs, %(different)s would have gone differently.",
              report.replayed,
              { different: report.different },
            )
          : gettext("There are no past runs to replay.")}
        {left > 0 &&
          ` ${ngettext("Time ran out before the other %(count)s.", "Time ran out before the other %(count)s.", left)}`}
      </p>
      {report.runs.map(({ run, created_at, differences }, index) => (
        <details key={run} open={index === 0}>
          <summary>
            {when(created_at)}: {differences[0] && headline(differences[0])}
          </summary>
          {differences.map((difference) => (
            <div key={headline(difference)} className="difference">
              {headline(difference)}
              {(difference.changes ?? [difference]).map(
                (change) =>
                  ("before" in change || "after" in change) && <pre key={change.path ?? ""}>{describe(change)}</pre>,
              )}
            </div>
          ))}
          <a href={runUrl(run)} target="_blank" rel="noopener">
            {gettext("Open the run")}
          </a>
        </details>
      ))}
    </section>
  );
}

const headline = ({ node, iteration, text }: Difference) =>
  `${node === null ? "The run" : place(node, iteration)} ${text}`;
const describe = ({ path, before, after }: Change) =>
  `${path ? `${path}: ` : ""}${compact(before) || gettext("(none)")} → ${compact(after) || gettext("(none)")}`;
