import { use, useEffect, useRef } from "react";
import { gettext, translated } from "../i18n";
import { compact, own, parse, pretty, toNumber, toText } from "../json";
import { notify } from "../ui/notices";
import { type ControlProps, FormContext } from "./context";
import { optionsOf } from "./schema";
import { TextEditor } from "./TextEditor";
import { readJson } from "./typedJson";
import { useDraft } from "./useDraft";

export function TextControl({
  schema,
  label,
  value,
  onChange,
  literal,
  required,
  autoFocus,
}: ControlProps & { autoFocus?: boolean }) {
  const picker = schema["x-picker"];
  const { choices } = use(FormContext);
  const change = (text: string) => onChange(text || required ? text : undefined);
  if (schema.format === "time" && literal) {
    const time = toText(value ?? schema.default).padStart(5, "0");
    return <input type="time" aria-label={label} value={time} onChange={(event) => change(event.target.value)} />;
  }
  const language = picker === "python" || picker === "template" ? picker : undefined;
  const zones = schema.format === "zoneinfo" ? ["UTC", ...Intl.supportedValuesOf("timeZone")] : undefined;
  return (
    <TextEditor
      label={label}
      value={toText(value)}
      onChange={change}
      literal={literal}
      language={language}
      choices={picker && !language ? choices?.(picker) : zones}
      placeholder={typeof schema.default === "string" ? schema.default : ""}
      autoFocus={autoFocus}
    />
  );
}

/** What is no number is kept as text, for the server to judge. */
export function NumberControl({ schema, label, value, onChange }: ControlProps) {
  const [text, change] = useDraft(value, () => toText(value), onChange);
  return (
    <input
      aria-label={label}
      inputMode="decimal"
      value={text}
      placeholder={toText(schema.default).replace(/\.0$/, "")}
      onChange={({ target }) => change(target.value, toNumber(target.value.trim()) ?? (target.value || undefined))}
    />
  );
}

export function BooleanControl({ schema, label, value, onChange }: ControlProps) {
  const checked = Boolean(value ?? schema.default);
  return (
    <input
      type="checkbox"
      role="switch"
      aria-label={label}
      aria-checked={checked}
      checked={checked}
      onChange={() => onChange(!checked)}
    />
  );
}

export function ChoiceControl({ schema, label, value, onChange }: ControlProps) {
  const current = value ?? schema.default ?? undefined;
  const known = optionsOf(schema) ?? [];
  const options = current === undefined || known.includes(current) ? known : [...known, current];
  const textOf = (option: string) => {
    const given = own(schema["x-labels"], option);
    return given ? translated(given) : option;
  };
  return (
    <select
      aria-label={label}
      value={compact(current)}
      onChange={({ target }) => onChange(target.value ? parse(target.value) : undefined)}
    >
      {schema.default == null && <option value="" />}
      {options.map((option) => (
        <option key={compact(option)} value={compact(option)}>
          {textOf(toText(option))}
        </option>
      ))}
    </select>
  );
}

export function JsonControl({ label, value, onChange, literal }: ControlProps) {
  const [{ text, problem }, change] = useDraft(value, () => ({ text: pretty(value), problem: "" }), onChange);
  const unapplied = useRef("");
  unapplied.current =
    problem &&
    gettext("%(label)s keeps its last value, as this is no JSON: %(text)s", { label, text: text.slice(0, 500) });
  useEffect(() => () => void (unapplied.current && notify(unapplied.current, true)), []);
  const type = (typed: string) => {
    const read = typed.trim() ? readJson(typed, literal) : {};
    change({ text: typed, problem: read.problem ?? "" }, read.problem ? value : read.value);
  };
  return (
    <div>
      <TextEditor label={label} value={text} onChange={type} language="json" literal={literal} />
      {problem && <p className="help bad">{gettext("Not applied, as it is no JSON yet: %(problem)s", { problem })}</p>}
    </div>
  );
}
