import { use, useRef } from "react";
import { gettext } from "../i18n";
import { isNumber, isObject, type Json, toNumber, toText } from "../json";
import { Button } from "../ui/Button";
import { MapControl } from "./collections";
import { type ControlProps, InRow } from "./context";
import { BooleanControl, JsonControl, NumberControl, TextControl } from "./scalars";
import { looksLikeJson, readJson } from "./typedJson";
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

const asJson = (value: Json | undefined, literal: boolean) =>
  typeof value === "string" && looksLikeJson(value) ? readJson(value, literal) : undefined;

function converted(given: Json | undefined, kind: Kind, literal: boolean): Json | undefined {
  const [text, value] = [toText(given), asJson(given, literal)?.value ?? given];
  const fields = isObject(value) ? value : {};
  return { Text: text, Number: toNumber(text) ?? 0, "Yes/no": text === "true", Fields: fields, JSON: value ?? null }[
    kind
  ];
}

interface Draft {
  kind: Kind;
  /** JSON that is being typed into the text box. The value is what it says. */
  typed?: string;
  /** The user has chosen Text for something that looks like JSON. */
  staysText?: boolean;
}

/** For a setting that takes any value: the user says what kind it is, or types an object or a list. */
export function AnyControl(props: ControlProps) {
  const { label, value, onChange, literal } = props;
  const inRow = use(InRow);
  const [draft, change] = useDraft<Draft>(value, () => ({ kind: kindOf(value, inRow) }), onChange);
  const { typed, staysText } = draft;
  const [kind, Chosen] = [typed === undefined ? draft.kind : "JSON", CONTROLS[draft.kind]];
  // What each kind held, until something is typed: only looking at another must lose nothing.
  const held = useRef<Partial<Record<Kind, Json>>>({});
  const choose = (next: Kind) => {
    held.current[kind] = value;
    const nextValue = next in held.current ? held.current[next] : converted(value, next, literal);
    change({ kind: next, staysText: next === "Text" && Boolean(asJson(nextValue, literal)) }, nextValue);
  };
  const type = (next: Json | undefined) => {
    const read = draft.kind === "Text" && !staysText ? asJson(next, literal)?.value : undefined;
    held.current = read ? { Text: next } : {};
    change({ kind: draft.kind, staysText, typed: read ? toText(next) : undefined }, read ?? next);
  };
  const asText = kind === "Text" ? asJson(value, literal) : undefined;
  return (
    <div>
      <div className="any" data-kind={kind}>
        <Chosen {...props} value={typed ?? value} required={props.required || kind === "Fields"} onChange={type} />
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
      {asText?.problem && !staysText && (
        <p className="help bad">
          {gettext("This looks like JSON, but it is broken, and so counts as text: %(problem)s", {
            problem: asText.problem,
          })}
        </p>
      )}
      {asText?.value && (
        <div className="line">
          <p className={staysText ? "help grow" : "help bad grow"}>
            {gettext("This looks like JSON, but it is stored as text.")}
          </p>
          <Button onClick={() => choose("JSON")}>{gettext("Make it JSON")}</Button>
        </div>
      )}
    </div>
  );
}
