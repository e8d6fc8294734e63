import * as icons from "lucide-react";

// By type, else by the family before the dot.
const ICONS = new Map(
  Object.entries({
    trigger: icons.Zap,
    "trigger.manual": icons.MousePointerClick,
    "trigger.http": icons.Webhook,
    "trigger.schedule": icons.CalendarClock,
    "trigger.record": icons.Database,
    "trigger.record_date": icons.CalendarDays,
    "core.call_flow": icons.Workflow,
    "core.code": icons.Code,
    "core.condition": icons.Split,
    "core.constant": icons.Hash,
    "core.delay": icons.Timer,
    "core.fail": icons.OctagonX,
    "core.for_each": icons.Repeat,
    "core.human_in_loop": icons.UserCheck,
    "core.merge": icons.Merge,
    "core.send_signal": icons.RadioTower,
    "core.set": icons.Pencil,
    "core.set_variable": icons.Variable,
    "core.switch": icons.Signpost,
    "core.transform": icons.SquareFunction,
    "core.wait_for_signal": icons.Hourglass,
    http: icons.Globe,
    list: icons.List,
    notification: icons.Bell,
    record: icons.Database,
    state: icons.Save,
    user: icons.User,
  }),
);

export const familyOf = (type: string) => type.split(".")[0] ?? "";

export function NodeIcon({ type }: { type: string }) {
  const Icon = ICONS.get(type) ?? ICONS.get(familyOf(type)) ?? icons.Puzzle;
  return (
    <span className="node-icon" data-family={familyOf(type)}>
      <Icon size={17} aria-hidden />
    </span>
  );
}
