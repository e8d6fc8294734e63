import { X } from "lucide-react";
import { edgeId, portOf } from "../canvas/ports";
import { FormContext } from "../form/context";
import { Field } from "../form/Field";
import { resolved } from "../form/schema";
import { gettext } from "../i18n";
import type { FlowNode } from "../types";
import { Button } from "../ui/Button";
import { editing, triggerNode, updateNode } from "./edits";
import { currentPorts, useEditor } from "./store";

const POLICIES = {
  "": gettext("Default: stop, unless an edge leaves by error"),
  stop: gettext("Stop, and fail the run"),
  branch: gettext("Go on by the error output"),
  continue: gettext("Go on with the incoming item"),
  skip: gettext("Go on without this branch"),
};

export function NodeOptions({ node }: { node: FlowNode }) {
  const { fileSchema: root, flow, types } = useEditor();
  const field = (key: "retry" | "once" | "disabled" | "notes", label: string) => (
    <Field
      schema={resolved(root.$defs?.NodeSpec?.properties?.[key], root)}
      label={label}
      value={node[key]}
      onChange={(value) =>
        updateNode(node.name, key, value || undefined, key === "disabled" || key === "once" ? "" : key)
      }
      literal
    />
  );
  return (
    <FormContext value={{ root, readOnly: !flow.may.edit }}>
      <fieldset disabled={!flow.may.edit}>
        {node !== triggerNode() && (
          <>
            <label className="field">
              <span className="label">{gettext("If it fails")}</span>
              <select
                value={node.on_error ?? ""}
                onChange={({ target }) => updateNode(node.name, "on_error", target.value || undefined)}
              >
                {Object.entries(POLICIES).map(([value, text]) => (
                  <option key={value} value={value}>
                    {text}
                  </option>
                ))}
              </select>
            </label>
            {field("retry", gettext("Its own retries"))}
          </>
        )}
        {(node.once || types.get(node.type)?.effect === "external") &&
          field("once", gettext("No repeat after a crash"))}
        {field("disabled", gettext("Disabled"))}
        {field("notes", gettext("Notes"))}
        <Connections name={node.name} />
      </fieldset>
    </FormContext>
  );
}

/** Wiring without a mouse. */
function Connections({ name }: { name: string }) {
  const [{ file }, ports, trigger] = [useEditor(), currentPorts(), triggerNode()];
  const targets = file.nodes.filter((node) => node.name !== name && node !== trigger);
  return ports.get(name)?.map((output) => (
    <div className="field rows" key={output}>
      <span className="label">{gettext("Output “%(output)s” leads to", { output })}</span>
      {file.edges?.map(
        (edge) =>
          edge.from === name &&
          portOf(edge, ports) === output && (
            <div className="row" key={edge.to}>
              <span className="grow">{edge.to}</span>
              <Button
                icon={X}
                label={gettext("Disconnect %(node)s", { node: edge.to })}
                onClick={() => editing.onRemove([], [edgeId(edge, ports)])}
              />
            </div>
          ),
      )}
      <select
        aria-label={gettext("Connect %(output)s to", { output })}
        value=""
        onChange={({ target }) => editing.onConnect({ from: name, output, to: target.value })}
      >
        <option value="">{gettext("Connect to…")}</option>
        {targets.map((node) => (
          <option key={node.name} value={node.name}>
            {node.name}
          </option>
        ))}
      </select>
    </div>
  ));
}
