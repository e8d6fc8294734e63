import { Pin, PinOff, Trash2, X } from "lucide-react";
import { useState } from "react";
import { NodeIcon } from "../canvas/NodeIcon";
import { useReveal } from "../canvas/useReveal";
import { FormContext, type Target } from "../form/context";
import { Fields } from "../form/objects";
import { JsonControl } from "../form/scalars";
import { gettext, translated } from "../i18n";
import { own, toText, withKey } from "../json";
import { NodeSteps } from "../run/NodeSteps";
import type { FlowNode, RunMap, Step } from "../types";
import { Button } from "../ui/Button";
import { attempt } from "../ui/notices";
import { Tabs } from "../ui/Tabs";
import { editing, rename, updateNode } from "./edits";
import { NodeOptions } from "./NodeOptions";
import { checkSecretName, hostOf, storeSecret } from "./secrets";
import { select, setState, useEditor } from "./store";
import { TriggerInfo } from "./TriggerInfo";
import { useVariables, VARIABLES_WIDTH, Variables } from "./Variables";

const TABS: Record<string, string> = {
  settings: gettext("Settings"),
  options: gettext("Options"),
  result: gettext("Result"),
};

export function NodePanel({ node, map }: { node: FlowNode; map?: RunMap }) {
  const { flow, file, types, outline, choices } = useEditor();
  const hasTwin = file.nodes.some((other) => other !== node && other.name === node.name);
  const [tab, setTab] = useState("settings");
  const [target, onTarget] = useState<Target>();
  const groups = useVariables(node.name, map);
  const [type, settings, readOnly] = [types.get(node.type), node.settings ?? {}, !flow.may.edit || hasTwin];
  const showsVariables = target && !readOnly && tab === "settings";
  useReveal(node.name, showsVariables ? VARIABLES_WIDTH : 0);
  const model = toText(settings.model).toLowerCase();
  const form = {
    root: type?.settings ?? {},
    readOnly,
    variables: groups.flatMap((group) => group.fields),
    choices: (picker: string) =>
      (picker === "field"
        ? own(choices.fields, model)
        : (choices.names[`${picker}:${model}`] ?? choices.names[picker])) ?? [],
    onTarget,
    storeSecret: choices.may_store_secrets ? storeSecret : undefined,
    checkSecretName,
    host: hostOf(toText(settings.url)),
  };
  return (
    <aside className="panel nokey" aria-label={gettext("Node")} tabIndex={-1}>
      {showsVariables && <Variables groups={groups} target={target} onClose={() => onTarget(undefined)} />}
      <header>
        <NodeIcon type={node.type} />
        <Name key={node.name} name={node.name} readOnly={readOnly} />
        {!readOnly && (
          <Button icon={Trash2} label={gettext("Delete the node")} onClick={() => editing.onRemove([node.name], [])} />
        )}
        <Button icon={X} label={gettext("Close the panel")} onClick={() => select([])} />
      </header>
      <Tabs names={Object.keys(TABS)} current={tab} onChange={setTab} title={(name) => TABS[name] ?? name} />
      <div className="body">
        {tab === "settings" && (
          <FormContext value={form}>
            <p className="quiet">{type && translated(type.description)}</p>
            <fieldset disabled={readOnly}>
              {type ? (
                <Fields
                  key={node.type}
                  schema={type.settings}
                  value={settings}
                  onChange={(next, key) => updateNode(node.name, "settings", next, key)}
                  literal={type.kind === "trigger"}
                />
              ) : (
                <JsonControl
                  schema={{}}
                  label={gettext("Settings")}
                  value={settings}
                  onChange={(next) => updateNode(node.name, "settings", next, "json")}
                  literal={false}
                />
              )}
            </fieldset>
          </FormContext>
        )}
        {tab === "options" && !hasTwin && <NodeOptions node={node} />}
        {tab === "result" && <Result node={node} map={map} />}
      </div>
      {/* Below the fields, which would otherwise jump under the pointer. */}
      <footer>
        {hasTwin && (
          <p className="problem">{gettext("Use Edit as JSON to give the nodes with this name different ones.")}</p>
        )}
        {tab === "settings" && type?.kind === "trigger" && <TriggerInfo />}
        {outline.issues.map(
          (issue) =>
            issue.node === node.name && (
              <p key={issue.message} className={`problem ${issue.severity}`}>
                {issue.message}
              </p>
            ),
        )}
      </footer>
    </aside>
  );
}

function Name({ name, readOnly }: { name: string; readOnly: boolean }) {
  const commit = (input: HTMLInputElement) =>
    attempt(async () => {
      const typed = input.value.trim();
      if (typed !== name && input.value !== name) await rename(name, typed).finally(() => input.form?.reset());
    });
  return (
    <form className="grow" onSubmit={(event) => event.preventDefault()}>
      <input
        className="title"
        aria-label={gettext("Node name")}
        defaultValue={name}
        readOnly={readOnly}
        onBlur={({ target }) => commit(target)}
        onKeyDown={({ key, currentTarget }) => key === "Enter" && currentTarget.blur()}
      />
    </form>
  );
}

function Result({ node: { name, type }, map }: { node: FlowNode; map?: RunMap }) {
  const { pins, types } = useEditor();
  const pin = own(pins, name);
  const setPin = (value: unknown) => setState({ pins: withKey(pins, name, value) });
  const offer = (step: Step) =>
    step.status === "succeeded" &&
    !pin &&
    types.get(type)?.kind !== "trigger" && (
      <Button
        icon={Pin}
        title={gettext("Tests then use it instead of running the node")}
        onClick={() => setPin({ output: step.output, fire: step.fired })}
      >
        {gettext("Pin this output")}
      </Button>
    );
  return (
    <>
      {pin && (
        <div className="field">
          <div className="label">
            <span>{gettext("Pinned output, which tests use instead of running the node")}</span>
            <Button icon={PinOff} label={gettext("Unpin")} onClick={() => setPin(undefined)} />
          </div>
          <JsonControl
            schema={{}}
            label={gettext("Pinned output")}
            value={pin.output}
            onChange={(output = null) => setPin({ ...pin, output })}
            literal
          />
        </div>
      )}
      {map ? (
        <NodeSteps key={map.run.id} map={map} node={name} extra={offer} />
      ) : (
        <p className="quiet">{gettext("Test the flow to see what this node gives.")}</p>
      )}
    </>
  );
}
