import { use, useRef } from "react";
import { gettext } from "../i18n";
import { isNumber, isObject, type Json, toNumber, toText } from "../json";
import { MapControl } from "./collections";
import { type ControlProps, InRow } from "./context";
import { BooleanControl, JsonControl, NumberControl, TextControl } from "./scalars";
import { useDraft } from "./useDraft";

const CONTROLS = {
  Text: TextControl,
  Number: NumberControl,
  "Yes/no": BooleanControl,
  Fields: MapControl,
  JSON: JsonControl,
};
type Kind = keyof typeof CONTROLS;
const NAMES: Record<Kind, string> = {
  Text: gettext("Text"),
  Number: gettext("Number"),
  "Yes/no": gettext("Yes/no"),
  Fields: gettext("Fields"),
  JSON: gettext("JSON"),
};

function kindOf(value: Json | undefined, inRow: boolean): Kind {
  if (value === undefined || typeof value === "string") return "Text";
  if (isNumber(value)) return "Number";
  if (typeof value === "boolean") return "Yes/no";
  return isObject(value) && !inRow ? "Fields" : "JSON";
}

function converted(value: Json | undefined, kind: Kind): Json | undefined {
  const text = toText(value);
  const fields = isObject(value) ? value : {};
  return { Text: text, Number: toNumber(text) ?? 0, "Yes/no": text === "true", Fields: fields, JSON: value ?? null }[
    kind
  ];
}

/** For a setting that takes any value: the user says what kind it is. */
export function AnyControl(props: ControlProps) {
  const { label, value, onChange } = props;
  const inRow = use(InRow);
  const [kind, change] = useDraft(value, () => kindOf(value, inRow), onChange);
  const Chosen = CONTROLS[kind];
  // What each kind held, until something is typed: only looking at another must lose nothing.
  const held = useRef<Partial<Record<Kind, Json>>>({});
  const choose = (next: Kind) => {
    held.current[kind] = value;
    change(next, next in held.current ? held.current[next] : converted(value, next));
  };
  const type = (next: Json | undefined) => {
    held.current = {};
    change(kind, next);
  };
  return (
    <div className="any" data-kind={kind}>
      <Chosen {...props} required={props.required || kind === "Fields"} onChange={type} />
      <select
        aria-label={gettext("Kind of %(label)s", { label })}
        value={kind}
        onChange={({ target }) => choose(target.value as Kind)}
      >
        {Object.entries(NAMES).map(
          ([name, text]) =>
            (name !== "Fields" || !inRow) && (
              <option key={name} value={name}>
                {text}
              </option>
            ),
        )}
      </select>
    </div>
  );
}
