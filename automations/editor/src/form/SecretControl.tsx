import { Pencil, Plus } from "lucide-react";
import { use, useState } from "react";
import { messageOf } from "../api";
import { gettext } from "../i18n";
import { toText } from "../json";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { type ControlProps, FormContext, type NewSecret } from "./context";

/** A choice and no text box, so that a token cannot be pasted into the flow. */
export function SecretControl({ schema, label, value, onChange }: ControlProps) {
  const { choices, storeSecret, checkSecretName, host = "" } = use(FormContext);
  const [dialog, setDialog] = useState<"new" | "name">();
  const close = () => setDialog(undefined);
  const [current, stored] = [toText(value), choices?.("secret") ?? []];
  const store = async (secret: NewSecret) => {
    await storeSecret?.(secret);
    onChange(secret.name);
    close();
  };
  const choose = async (name: string) => {
    await checkSecretName?.(name);
    onChange(name);
    close();
  };
  return (
    <div>
      <div className="row">
        <select aria-label={label} value={current} onChange={({ target }) => onChange(target.value || undefined)}>
          <option value="">{toText(schema.default)}</option>
          {current && !stored.includes(current) && (
            <option value={current}>{gettext("%(name)s (not in the list)", { name: current })}</option>
          )}
          {stored.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <Button
          icon={Pencil}
          label={gettext("Type a name for %(label)s", { label })}
          onClick={() => setDialog("name")}
        />
        {storeSecret && (
          <Button
            icon={Plus}
            aria-label={gettext("Store a new secret for %(label)s", { label })}
            onClick={() => setDialog("new")}
          >
            {gettext("New")}
          </Button>
        )}
      </div>
      {!storeSecret && !stored.includes(current) && (
        <p className="help">
          {gettext("If yours is not listed, type its name, or ask someone who may store secrets.")}
        </p>
      )}
      {dialog === "name" && <NameDialog onChoose={choose} onClose={close} />}
      {dialog === "new" && (
        <NewSecretDialog host={host} signing={Boolean(schema["x-signing"])} onStore={store} onClose={close} />
      )}
    </div>
  );
}

/** For a secret that the user may not list, or that is stored later. The server checks the name before it is used. */
function NameDialog({ onChoose, onClose }: { onChoose: (name: string) => Promise<void>; onClose: () => void }) {
  const [name, setName] = useState("");
  const [problem, setProblem] = useState("");
  const choose = () => onChoose(name.trim()).catch((error) => setProblem(messageOf(error)));
  const actions = (
    <Button primary disabled={!name.trim()} onClick={choose}>
      {gettext("Use this name")}
    </Button>
  );
  return (
    <Dialog title={gettext("Name a secret")} onClose={onClose} actions={actions}>
      <NameField name={name} onChange={setName} />
      {problem && <p className="problem error">{problem}</p>}
    </Dialog>
  );
}

function NameField({ name, onChange }: { name: string; onChange: (name: string) => void }) {
  return (
    <label className="field">
      <span className="label">{gettext("Name")}</span>
      <input
        data-focus
        autoComplete="off"
        placeholder="STRIPE_KEY"
        value={name}
        onChange={({ target }) => onChange(target.value)}
      />
    </label>
  );
}

interface Props {
  host: string;
  signing: boolean;
  onStore: (secret: NewSecret) => Promise<void>;
  onClose: () => void;
}

function NewSecretDialog({ host, signing, onStore, onClose }: Props) {
  const [name, setName] = useState("");
  const [value, setValue] = useState("");
  const [hosts, setHosts] = useState(host);
  const [problem, setProblem] = useState("");
  const store = () =>
    onStore({
      name: name.trim(),
      value: value.replace(/\n$/, ""),
      hosts: hosts.split(/[\s,]+/).filter(Boolean),
      signing,
    }).catch((error) => setProblem(messageOf(error)));
  const actions = (
    <>
      <span className="grow bad">{problem}</span>
      <Button primary disabled={!name.trim() || !value} onClick={store}>
        {gettext("Store")}
      </Button>
    </>
  );
  return (
    <Dialog title={gettext("Store a new secret")} onClose={onClose} actions={actions}>
      <NameField name={name} onChange={setName} />
      <label className="field">
        <span className="label">{gettext("Value")}</span>
        {/* Not a password input, which would drop the line ends of a key and be offered to a password manager. */}
        <textarea
          className="masked"
          aria-label={gettext("Value")}
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          value={value}
          onChange={({ target }) => setValue(target.value)}
        />
        <p className="help">
          {gettext("It is encrypted, and never shown again. The flow holds only the name.")}
          {signing && ` ${gettext("It is marked for signing.")}`}
        </p>
      </label>
      <label className="field">
        <span className="label">{gettext("Hosts")}</span>
        <input aria-label={gettext("Hosts")} value={hosts} onChange={({ target }) => setHosts(target.value)} />
        <p className="help">
          {gettext("Where it may be sent, such as api.example.com. An integration's own service needs no listing.")}
        </p>
      </label>
    </Dialog>
  );
}
