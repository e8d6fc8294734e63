import "@xyflow/react/style.css";
import "./styles/base.css";
import "./styles/canvas.css";
import "./styles/form.css";
import "./styles/panel.css";
import { ReactFlowProvider } from "@xyflow/react";
import { createRoot } from "react-dom/client";
import { EditorPage } from "./editor/EditorPage";
import { NewFlowPage } from "./NewFlowPage";
import { page } from "./page";
import { RunPage } from "./run/RunPage";
import { Notices } from "./ui/notices";

const Page = { editor: EditorPage, run: RunPage, new: NewFlowPage }[page.name];

createRoot(document.getElementById("automations") as HTMLElement).render(
  <ReactFlowProvider>
    <Page />
    <Notices />
  </ReactFlowProvider>,
);
