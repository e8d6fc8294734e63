import { Plus, X } from "lucide-react";
import { use } from "react";
import { gettext } from "../i18n";
import { isObject, type Json, objectOf, toText } from "../json";
import { Button } from "../ui/Button";
import { type ControlProps, FormContext, InRow } from "./context";
import { Control } from "./Field";
import { optionsOf, resolved } from "./schema";
import { TextEditor } from "./TextEditor";
import { useDraft } from "./useDraft";

export function ChoicesControl({ schema, label, value, onChange }: ControlProps) {
  const known = optionsOf(resolved(schema.items, use(FormContext).root)) ?? [];
  const given = value ?? schema.default;
  const chosen = Array.isArray(given) ? given : [];
  const toggle = (option: Json) =>
    onChange(chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen, option]);
  return (
    <fieldset className="choices" aria-label={label}>
      {[...new Set([...known, ...chosen])].map((option) => (
        <label key={toText(option)}>
          <input type="checkbox" checked={chosen.includes(option)} onChange={() => toggle(option)} />
          {toText(option)}
        </label>
      ))}
    </fieldset>
  );
}

export function ListControl({ schema, label, value, onChange, literal, required }: ControlProps) {
  const items = Array.isArray(value) ? value : value == null ? [] : [value];
  const each = { "x-picker": schema["x-picker"], ...resolved(schema.items, use(FormContext).root) };
  const change = (next: Json[]) => onChange(next.length || required ? next : undefined);
  return (
    <div className="rows">
      {items.map((item, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: elements have no other identity
        <div className="row" key={index}>
          <InRow value>
            <Control
              schema={each}
              label={`${label} ${index + 1}`}
              value={item}
              onChange={(next) => change(items.with(index, next ?? null))}
              literal={literal}
              required
            />
            <Button
              icon={X}
              label={gettext("Remove %(label)s", { label: `${label} ${index + 1}` })}
              onClick={() => change(items.toSpliced(index, 1))}
            />
          </InRow>
        </div>
      ))}
      <Button
        icon={Plus}
        aria-label={gettext("Add to %(label)s", { label })}
        className="add"
        onClick={() => change([...items, each.type === "object" ? {} : ""])}
      >
        {gettext("Add")}
      </Button>
    </div>
  );
}

type Row = [string, Json | undefined];

export function MapControl({ schema, label, value, onChange, literal, required }: ControlProps) {
  const { root, choices } = use(FormContext);
  const [rows, hold] = useDraft<Row[]>(value, () => (isObject(value) ? Object.entries(value) : []), onChange);
  const change = (next: Row[]) => {
    const filled = next.filter(([key, each]) => key || each !== "");
    hold(next, filled.length || required ? objectOf(filled) : undefined);
  };
  const picker = schema["x-picker"];
  const keys = picker ? choices?.(picker) : schema.propertyNames?.enum?.map(toText);
  const isRepeated = new Set(rows.map(([key]) => key)).size < rows.length;
  return (
    <div className="rows">
      {rows.map(([key, each], index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: the key is being typed
        <div className="row pair" key={index}>
          <InRow value>
            <TextEditor
              label={gettext("%(label)s name %(number)s", { label, number: index + 1 })}
              placeholder={gettext("name")}
              value={key}
              onChange={(next) => change(rows.with(index, [next, each]))}
              choices={keys}
              literal
              autoFocus={!key && each === ""}
            />
            <Control
              schema={resolved(schema.additionalProperties, root)}
              label={gettext("%(label)s value %(number)s", { label, number: index + 1 })}
              value={each}
              onChange={(next) => change(rows.with(index, [key, next ?? null]))}
              literal={literal}
              required
            />
            <Button
              icon={X}
              label={gettext("Remove %(label)s", { label: `${label} ${index + 1}` })}
              onClick={() => change(rows.toSpliced(index, 1))}
            />
          </InRow>
        </div>
      ))}
      {isRepeated && <p className="help bad">{gettext("Of rows with the same name, only the last is kept.")}</p>}
      <Button
        icon={Plus}
        aria-label={gettext("Add to %(label)s", { label })}
        className="add"
        onClick={() => change([...rows, ["", ""]])}
      >
        {gettext("Add")}
      </Button>
    </div>
  );
}
