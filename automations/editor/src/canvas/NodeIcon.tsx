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
    agent: icons.Bot,
    ai: icons.Sparkles,
    base64: icons.Binary,
    browser: icons.AppWindow,
    crypto: icons.KeyRound,
    csv: icons.Sheet,
    date: icons.Calendar,
    discord: icons.MessagesSquare,
    email: icons.Mail,
    feed: icons.Rss,
    file: icons.File,
    github: icons.GitPullRequest,
    html: icons.CodeXml,
    http: icons.Globe,
    kanban: icons.SquareKanban,
    list: icons.List,
    markdown: icons.Heading,
    notification: icons.Bell,
    record: icons.Database,
    slack: icons.MessageSquare,
    sql: icons.DatabaseZap,
    state: icons.Save,
    telegram: icons.Send,
    text: icons.Type,
    user: icons.User,
    wiki: icons.BookOpen,
    x: icons.AtSign,
    xlsx: icons.Sheet,
    xml: icons.CodeXml,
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
