/** What Django tells the page. */
interface Page {
  name: "editor" | "run" | "new";
  id: string;
  user: string;
  csrf: string;
  csrfCookie: string;
  csrfHeader: string;
  api: string;
  flows: string;
  runs: string;
  inbox: string;
  organizations: { id: string; name: string }[];
}

export const page: Page = JSON.parse(document.getElementById("automations-page")?.textContent ?? "{}");

export const flowUrl = (id: string) => `${page.flows}${id}/change/`;
export const runUrl = (id: string) => `${page.runs}${id}/change/`;
