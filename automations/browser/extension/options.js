// Pairing, and the sites on which flows may act.

import { post } from "./server.js";

const storage = chrome.storage.local;
const element = (id) => document.getElementById(id);

function onSubmit(id, act) {
  element(id).addEventListener("submit", async (event) => {
    event.preventDefault();
    element("problem").textContent = "";
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      event.target.reset();
    } catch (error) {
      element("problem").textContent = error.message;
    }
  });
}

async function changeSites(change) {
  const { sites = [] } = await storage.get("sites");
  await storage.set({ sites: [...new Set(change(sites))].sort() });
}

function siteRow(site) {
  const remove = Object.assign(document.createElement("button"), { textContent: "Remove" });
  remove.addEventListener("click", () => changeSites((sites) => sites.filter((each) => each !== site)));
  const row = document.createElement("li");
  row.append(site, remove);
  return row;
}

async function show() {
  const { pairing, sites = [] } = await storage.get(["pairing", "sites"]);
  element("pair").hidden = Boolean(pairing);
  element("unpair").hidden = !pairing;
  element("status").textContent = pairing ? `Paired with ${pairing.server} as ${pairing.user}.` : "";
  element("sites").replaceChildren(...sites.map(siteRow));
}

onSubmit("pair", async ({ server, code }) => {
  const { protocol, hostname, origin, pathname } = new URL(server);
  if (protocol !== "https:" && !["localhost", "127.0.0.1", "[::1]"].includes(hostname)) {
    throw new Error("The server must use https, unless it runs on this computer.");
  }
  const base = origin + pathname.replace(/\/+$/, "");
  await storage.set({ pairing: { server: base, ...(await post(base, "pair", code.trim())) } });
});

onSubmit("unpair", () => storage.remove("pairing"));

onSubmit("allow", async ({ site }) => {
  const { protocol, origin } = new URL(site);
  if (!["http:", "https:"].includes(protocol)) throw new Error("A site starts with https:// or http://.");
  await changeSites((sites) => [...sites, origin]);
});

storage.onChanged.addListener(show);
show();
