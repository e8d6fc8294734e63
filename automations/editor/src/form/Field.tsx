import { Braces, Eraser } from "lucide-react";
import { use, useRef, useState } from "react";
import { gettext, translated } from "../i18n";
import { Button } from "../ui/Button";
import { AnyControl } from "./AnyControl";
import { ChoicesControl, ListControl, MapControl } from "./collections";
import { type ControlProps, FormContext } from "./context";
import { ObjectControl, VariantsControl } from "./objects";
import { SecretControl } from "./SecretControl";
import { BooleanControl, ChoiceControl, JsonControl, NumberControl, TextControl } from "./scalars";
import { kindOf } from "./schema";

type Props = ControlProps & { isChosen?: boolean };

const hasBraces = (value: unknown) => typeof value === "string" && value.includes("{{");

export function Control(props: Props) {
  const Chosen = {
    any: AnyControl,
    boolean: BooleanControl,
    choice: ChoiceControl,
    choices: ChoicesControl,
    json: JsonControl,
    list: ListControl,
    map: MapControl,
    number: NumberControl,
    object: ObjectControl,
    secret: SecretControl,
    text: TextControl,
    variants: VariantsControl,
  }[kindOf(props.schema, use(FormContext).root)];
  return !props.literal && hasBraces(props.value) && Chosen !== AnyControl ? (
    <TextControl {...props} />
  ) : (
    <Chosen {...props} />
  );
}

/** A labelled control, which can give way to a reference. */
export function Field(props: Props) {
  const { schema, label, value, onChange, literal, required } = props;
  const kind = kindOf(schema, use(FormContext).root);
  const [asked, ask] = useState(false);
  const otherMode = useRef<Props["value"]>(undefined);
  const switches = !literal && kind !== "text" && kind !== "any";
  const isVariable =
    switches && (hasBraces(value ?? schema.default) || (asked && (value === undefined || typeof value === "string")));
  const toggle = () => {
    ask(!isVariable);
    onChange(otherMode.current ?? (isVariable && hasBraces(schema.default) && kind === "list" ? [] : undefined));
    otherMode.current = value;
  };
  return (
    <div className="field">
      <div className="label">
        <span>
          {label}
          {required && <abbr title={gettext("Required")}>*</abbr>}
        </span>
        {kind === "any" && !required && value !== undefined && (
          <Button icon={Eraser} label={gettext("Remove %(label)s", { label })} onClick={() => onChange(undefined)} />
        )}
        {switches && (
          <Button
            icon={Braces}
            label={gettext("Use a variable for %(label)s", { label })}
            aria-pressed={isVariable}
            onClick={toggle}
          />
        )}
      </div>
      {isVariable ? <TextControl {...props} required={false} autoFocus={asked} /> : <Control {...props} />}
      {schema.description && <p className="help">{translated(schema.description)}</p>}
    </div>
  );
}
