import { FilePlus, Upload } from "lucide-react";
import { useState } from "react";
import { post, useGet } from "./api";
import { NodeIcon } from "./canvas/NodeIcon";
import { gettext } from "./i18n";
import { parse } from "./json";
import { keyOfVisit, oneAtATime } from "./once";
import { flowUrl, page } from "./page";
import type { FlowFile, NodeType, Page } from "./types";
import { Button } from "./ui/Button";
import { chooseFile, readFlowFile } from "./ui/files";
import { attempt } from "./ui/notices";

const sources = import.meta.glob<string>("../../../examples/**/*.json", {
  query: "?raw",
  import: "default",
  eager: true,
});
const EXAMPLES = Object.values(sources).map((text) => parse<FlowFile>(text));
const BLANK = { format: 1, name: gettext("Untitled flow"), nodes: [], edges: [] };

const createFlow = oneAtATime(async (body: object) => {
  const { id } = await post<{ id: string }>("flows/", { ...body, request_key: keyOfVisit() });
  location.assign(flowUrl(id));
});

export function NewFlowPage() {
  const [name, setName] = useState("");
  const [organization, setOrganization] = useState(page.organizations[0]?.id);
  const known = useGet<Page<NodeType>>("node-types/").data?.results.map((type) => type.name) ?? [];
  const examples = EXAMPLES.filter((example) => example.nodes.every((node) => known.includes(node.type)));
  const create = (file: FlowFile) =>
    createFlow({ file: { ...file, name: name.trim() || file.name }, organization, find_free_name: !name.trim() });
  const importFile = () => chooseFile((chosen) => attempt(async () => create(await readFlowFile(chosen))));
  return (
    <div className="new-flow">
      <h1>{gettext("New flow")}</h1>
      <form
        className="line"
        onSubmit={(event) => {
          event.preventDefault();
          attempt(() => create(BLANK));
        }}
      >
        <input
          aria-label={gettext("Name")}
          placeholder={gettext("Name")}
          maxLength={200}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        {page.organizations.length > 1 && (
          <select
            aria-label={gettext("Organization")}
            value={organization}
            onChange={({ target }) => setOrganization(target.value)}
          >
            {page.organizations.map((each) => (
              <option key={each.id} value={each.id}>
                {each.name}
              </option>
            ))}
          </select>
        )}
        <Button icon={FilePlus} primary type="submit">
          {gettext("Start blank")}
        </Button>
        <Button icon={Upload} onClick={importFile}>
          {gettext("Import a file")}
        </Button>
      </form>
      <h2>{gettext("Or start from an example")}</h2>
      <div className="examples">
        {examples.map((example) => (
          <button type="button" key={example.name} onClick={() => attempt(() => create(example))}>
            <span className="line">
              {[...new Set(example.nodes.map((node) => node.type))].slice(0, 6).map((type) => (
                <NodeIcon key={type} type={type} />
              ))}
            </span>
            <strong>{example.name}</strong>
            <span className="quiet">{example.description}</span>
          </button>
        ))}
      </div>
    </div>
  );
}
