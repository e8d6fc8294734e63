import { use, useRef, useState } from "react";
import { isObject, type Json, type JsonObject, withKey } from "../json";
import type { Schema } from "../types";
import { Tabs } from "../ui/Tabs";
import { type ControlProps, FormContext } from "./context";
import { Field } from "./Field";
import { BooleanControl, ChoiceControl } from "./scalars";
import { labelOf, resolved } from "./schema";

interface Props {
  schema: Schema;
  value: JsonObject;
  onChange: (value: JsonObject, key: string) => void;
  literal: boolean;
}

/** Required fields come first. A key that the schema does not know is shown too, so that it can be removed. */
export function Fields({ schema, value, onChange, literal }: Props) {
  const { root } = use(FormContext);
  const { properties = {}, required = [], "x-one-of": alternatives = [] } = schema;
  const [picked, pick] = useState(alternatives[0]);
  const setAside = useRef<JsonObject>({}); // so that looking at another alternative loses nothing
  const given = alternatives.filter((key) => value[key] !== undefined);
  const current = given[0] ?? picked;
  const field = (key: string) => {
    const own = resolved(properties[key], root);
    const change = (next: unknown) => {
      if (alternatives.includes(key)) pick(key);
      onChange(withKey(value, key, next), key);
    };
    const isLiteral = own["x-literal"] ?? literal;
    return (
      <Field
        key={key}
        schema={own}
        label={labelOf(key, own)}
        value={value[key]}
        onChange={change}
        literal={isLiteral}
        required={required.includes(key)}
        isChosen={key === current}
      />
    );
  };
  const choose = (key: string) => {
    pick(key);
    for (const name of given) setAside.current[name] = value[name];
    const others = Object.entries(value).filter(([name]) => name === key || !alternatives.includes(name));
    onChange(
      {
        ...withKey({}, key, setAside.current[key] ?? (resolved(properties[key], root).properties && {})),
        ...Object.fromEntries(others),
      },
      "",
    );
  };
  const choice = current && (
    <div key="">
      <Tabs
        className="segments"
        names={alternatives}
        current={current}
        onChange={choose}
        title={(key) => labelOf(key, resolved(properties[key], root))}
      />
      {[...new Set([current, ...given])].map(field)}
    </div>
  );
  const rank = (key: string) => (resolved(properties[key], root)["x-seldom"] ? 1 : 0);
  const optional = [...new Set([...Object.keys(properties), ...Object.keys(value)])]
    .filter((key) => !required.includes(key) && !alternatives.includes(key))
    .sort((a, b) => rank(a) - rank(b));
  return required.length ? [required.map(field), optional.map(field), choice] : [choice, optional.map(field)];
}

export function ObjectControl({
  schema,
  label,
  value,
  onChange,
  literal,
  isChosen,
}: ControlProps & { isChosen?: boolean }) {
  const isOptional = schema.default === null && !isChosen;
  const last = useRef(schema.examples?.[0] ?? {});
  if (value) last.current = value;
  const toggle = () => onChange(value ? undefined : last.current);
  return (
    <>
      {isOptional && <BooleanControl schema={{}} label={label} value={Boolean(value)} onChange={toggle} literal />}
      {(value || !isOptional) && (
        <fieldset className="nested" aria-label={label}>
          <Fields
            schema={schema}
            value={isObject(value) ? value : {}}
            onChange={(next) => onChange(next)}
            literal={literal}
          />
        </fieldset>
      )}
    </>
  );
}

/** One of several objects, told apart by one key. */
export function VariantsControl({ schema, label, value, onChange, literal }: ControlProps) {
  const { propertyName: key = "", mapping = {} } = schema.discriminator ?? {};
  const object = isObject(value) ? value : {};
  const { [key]: name, ...rest } = object;
  const { root } = use(FormContext);
  const variantOf = (chosen: unknown) => resolved({ $ref: mapping[String(chosen)] }, root);
  const variant = variantOf(name);
  const typed = useRef<JsonObject>({});
  const choose = (next: Json | undefined) => {
    Object.assign(typed.current, rest);
    const fitting = Object.entries(typed.current).filter(([each]) => variantOf(next).properties?.[each]);
    onChange(next && { [key]: next, ...Object.fromEntries(fitting) });
  };
  const others = {
    properties: withKey(variant.properties ?? {}, key, undefined),
    required: variant.required?.filter((each) => each !== key),
  };
  return (
    <>
      <ChoiceControl schema={{ enum: Object.keys(mapping) }} label={label} value={name} onChange={choose} literal />
      {name && (
        <fieldset className="nested" aria-label={label}>
          <Fields
            schema={others}
            value={rest}
            onChange={(next) => onChange({ [key]: name, ...next })}
            literal={literal}
          />
        </fieldset>
      )}
    </>
  );
}
