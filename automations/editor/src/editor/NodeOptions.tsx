import { X } from "lucide-react";
import { edgeId, portOf } from "../canvas/ports";
import { FormContext } from "../form/context";
import { Field } from "../form/Field";
import { resolved } from "../form/schema";
import type { FlowNode } from "../types";
import { Button } from "../ui/Button";
import { editing, triggerNode, updateNode } from "./edits";
import { currentPorts, useEditor } from "./store";

const POLICIES = {
  "": "Default: stop, unless an edge leaves by error",
  stop: "Stop, and fail the run",
  branch: "Go on by the error output",
  continue: "Go on with the incoming item",
  skip: "Go on without this branch",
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
              <span className="label">If it fails</span>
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
            {field("retry", "Its own retries")}
          </>
        )}
        {(node.once || types.get(node.type)?.effect === "external") && field("once", "No repeat after a crash")}
        {field("disabled", "Disabled")}
        {field("notes", "Notes")}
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
      <span className="label">Output “{output}” leads to</span>
      {file.edges?.map(
        (edge) =>
          edge.from === name &&
          portOf(edge, ports) === output && (
            <div className="row" key={edge.to}>
              <span className="grow">{edge.to}</span>
              <Button
                icon={X}
                label={`Disconnect ${edge.to}`}
                onClick={() => editing.onRemove([], [edgeId(edge, ports)])}
              />
            </div>
          ),
      )}
      <select
        aria-label={`Connect ${output} to`}
        value=""
        onChange={({ target }) => editing.onConnect({ from: name, output, to: target.value })}
      >
        <option value="">Connect to…</option>
        {targets.map((node) => (
          <option key={node.name} value={node.name}>
            {node.name}
          </option>
        ))}
      </select>
    </div>
  ));
}
