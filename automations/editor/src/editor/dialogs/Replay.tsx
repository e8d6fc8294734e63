import { History } from "lucide-react";
import { useState } from "react";
import { post } from "../../api";
import { place, plural, when } from "../../format";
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
          Replay past runs
        </Button>
        <span className="quiet">Shows what this would have changed in the last 100 runs. It has no effect.</span>
      </div>
    );
  }
  const left = report.found - report.replayed;
  return (
    <section aria-label="Replay">
      <p className={`problem ${report.different ? "warning" : ""}`}>
        {report.found
          ? `Of ${plural(report.replayed, "run")}, ${report.different} would have gone differently.`
          : "There are no past runs to replay."}
        {left > 0 && ` Time ran out before the other ${left}.`}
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
            Open the run
          </a>
        </details>
      ))}
    </section>
  );
}

const headline = ({ node, iteration, text }: Difference) =>
  `${node === null ? "The run" : place(node, iteration)} ${text}`;
const describe = ({ path, before, after }: Change) =>
  `${path ? `${path}: ` : ""}${compact(before) || "(none)"} → ${compact(after) || "(none)"}`;
