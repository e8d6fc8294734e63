import { X } from "lucide-react";
import { type CSSProperties, useEffect, useState } from "react";
import { post } from "../api";
import type { Target } from "../form/context";
import { gettext } from "../i18n";
import { compact, own } from "../json";
import type { RunMap, VariableGroup } from "../types";
import { Button } from "../ui/Button";
import { attempt } from "../ui/notices";
import { flowPath, state, useEditor } from "./store";

export const VARIABLES_WIDTH = 260;
const MOST_GROUPS = 20;
// The other groups are named for their nodes.
const GROUPS = {
  "This item": gettext("This item"),
  "Each element": gettext("Each element"),
  Trigger: gettext("Trigger"),
  Variables: gettext("Variables"),
  "This run": gettext("This run"),
};

export function useVariables(node: string, map?: RunMap): VariableGroup[] {
  const [groups, setGroups] = useState<VariableGroup[]>([]);
  const edges = useEditor((now) => now.file.edges);
  const stamp = compact([map?.run.status, useEditor((now) => now.outline.valid)]);
  const run = map?.run.id;
  // biome-ignore lint/correctness/useExhaustiveDependencies: typing in this node changes nothing that it can read
  useEffect(() => {
    let wanted = true;
    attempt(async () => {
      const answer = await post<{ groups: VariableGroup[] }>(`${flowPath}variables/`, {
        file: state().file,
        node,
        run,
      });
      if (wanted) setGroups(answer.groups);
    });
    return () => {
      wanted = false;
    };
  }, [node, run, edges, stamp]);
  return groups;
}

export function Variables({
  groups,
  target,
  onClose,
}: {
  groups: VariableGroup[];
  target: Target;
  onClose: () => void;
}) {
  const [text, setText] = useState("");
  const query = text.trim().toLowerCase();
  const shown = groups
    .map(({ title, fields }) => ({
      title,
      fields: fields.filter(
        (field) =>
          (field.code || !target.isCode) && `${field.reference} ${field.preview}`.toLowerCase().includes(query),
      ),
    }))
    .filter((group) => group.fields.length);
  return (
    <section
      className="variables"
      aria-label={gettext("Variables")}
      style={{ "--width": `${VARIABLES_WIDTH}px` } as CSSProperties}
    >
      <header>
        <input
          aria-label={gettext("Search variables")}
          placeholder={gettext("Search variables")}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Button icon={X} label={gettext("Close the variables")} onClick={onClose} />
      </header>
      <div className="list">
        {shown.slice(0, MOST_GROUPS).map(({ title, fields }) => (
          <div key={fields[0]?.reference}>
            <h3>{own(GROUPS, title) ?? title}</h3>
            {fields.map((field) => (
              <button
                type="button"
                key={field.reference}
                title={field.reference}
                aria-label={field.reference}
                style={{ paddingLeft: 8 + (query ? 0 : field.depth * 12) }}
                onClick={() => target.insert(field)}
              >
                <code>{query ? field.reference : field.label}</code>
                <span className="quiet grow">{field.preview}</span>
              </button>
            ))}
          </div>
        ))}
        {shown.length > MOST_GROUPS && <p className="quiet">{gettext("Search to see the nodes further back.")}</p>}
        {!groups.some((group) => group.fields.some((field) => field.preview)) && (
          <p className="quiet">{gettext("Test the flow to see real fields and values here.")}</p>
        )}
      </div>
    </section>
  );
}
