import { Fragment, type KeyboardEvent, useState } from "react";
import type { Slot } from "../canvas/editing";
import { familyOf, NodeIcon } from "../canvas/NodeIcon";
import { gettext, translated } from "../i18n";
import type { NodeType } from "../types";
import { Dialog } from "../ui/Dialog";
import { addNode, triggerNode } from "./edits";
import { setState, state } from "./store";

const close = () => setState({ slot: undefined });
const CORE = gettext("Core");
// A family's name is spelt as its nodes' titles begin.
const groupOf = (type: NodeType) =>
  ({ trigger: gettext("Triggers"), core: CORE })[familyOf(type.name)] ??
  translated(type.title.slice(0, familyOf(type.name).length));
const titleOf = (type: NodeType) => translated(type.title);

/** Lower is better, and -1 is no match. */
function rank(type: NodeType, query: string): number {
  const title = titleOf(type).toLowerCase();
  const everything = `${title} ${type.name} ${translated(type.description)}`.toLowerCase();
  const tests = [
    title === query,
    title.startsWith(query),
    title.includes(query),
    query.split(/\s+/).every((word) => everything.includes(word)),
  ];
  const found = tests.indexOf(true);
  // Replacing the trigger is seldom what Enter is meant for.
  return found >= 0 && type.kind === "trigger" && triggerNode() ? found + tests.length : found;
}

function offered(slot: Slot, query: string): NodeType[] {
  const all = [...state().types.values()].toSorted((a, b) => titleOf(a).localeCompare(titleOf(b)));
  const triggers = slot.from === undefined ? all.filter((type) => type.kind === "trigger") : [];
  const families = Map.groupBy(
    all.filter((type) => type.kind !== "trigger"),
    groupOf,
  );
  const actions = [...families]
    .toSorted(([a], [b]) => Number(b === CORE) - Number(a === CORE))
    .flatMap(([, types]) => types);
  const types = triggerNode() ? [...actions, ...triggers] : [...triggers, ...actions];
  return query
    ? types.filter((type) => rank(type, query) >= 0).toSorted((a, b) => rank(a, query) - rank(b, query))
    : types;
}

export function Palette({ slot }: { slot: Slot }) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const query = text.trim().toLowerCase();
  const types = offered(slot, query);
  const add = (type: NodeType) => {
    close();
    addNode(type, slot);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) setActive((active + move + types.length) % (types.length || 1));
    if (event.key === "Enter" && types[active]) add(types[active]);
    if (move || event.key === "Enter") event.preventDefault();
  };
  const search = (typed: string) => {
    setText(typed);
    setActive(0);
  };
  return (
    <Dialog title={gettext("Add a node")} className="palette" onClose={close}>
      <input
        data-focus
        aria-label={gettext("Search nodes")}
        placeholder={gettext("Search")}
        value={text}
        onChange={({ target }) => search(target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="list">
        {types.map((type, index) => (
          <Fragment key={type.name}>
            {!query && (index === 0 || groupOf(types[index - 1] ?? type) !== groupOf(type)) && (
              <h3>{type.kind === "trigger" && triggerNode() ? gettext("Replace the trigger") : groupOf(type)}</h3>
            )}
            <button
              type="button"
              aria-current={index === active}
              ref={index === active ? (it) => it?.scrollIntoView({ block: "nearest" }) : undefined}
              onClick={() => add(type)}
            >
              <NodeIcon type={type.name} />
              <span className="names">
                <strong>
                  {query && type.kind === "trigger" && triggerNode()
                    ? gettext("%(title)s, in place of the trigger", { title: titleOf(type) })
                    : titleOf(type)}
                </strong>
                <span>{translated(type.description)}</span>
              </span>
            </button>
          </Fragment>
        ))}
        {!types.length && <p className="quiet">{gettext("No node matches.")}</p>}
      </div>
    </Dialog>
  );
}
