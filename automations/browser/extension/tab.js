// The tab of one action. The server can name the verbs below, but can send no code and reach no other tab.

const MOST_TABS = 4;
const REPLACED = /context|navigated|No frame|Not attached to an active page/i;

const tabs = new Map();

class Problem extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

async function isAllowed(url) {
  const { sites = [], pairing } = await chrome.storage.local.get(["sites", "pairing"]);
  const { origin } = new URL(url);
  // Never the server itself, where a flow could approve its own requests or make a token.
  return Boolean(pairing) && sites.includes(origin) && origin !== new URL(pairing.server).origin;
}

async function requireAllowed(url) {
  if (await isAllowed(url)) return;
  throw new Problem("denied", `${new URL(url).origin} is not among the sites that are allowed in the extension.`);
}

class Tab {
  async open() {
    // In a window of its own, as a hidden tab is not drawn.
    const window = await chrome.windows.create({ url: "about:blank", focused: false, width: 1280, height: 900 });
    this.id = window.tabs[0].id;
    await chrome.debugger.attach({ tabId: this.id }, "1.3");
    await this.send("Page.enable");
    await this.send("Emulation.setFocusEmulationEnabled", { enabled: true });
    await this.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] });
  }

  send(method, parameters) {
    return chrome.debugger.sendCommand({ tabId: this.id }, method, parameters);
  }

  async hear(method, { requestId, request }) {
    if (method === "Page.javascriptDialogOpening") await this.send("Page.handleJavaScriptDialog", { accept: false });
    if (method !== "Fetch.requestPaused") return;
    // So that no link, redirect or frame takes the user's cookies to a site that they have not allowed.
    if (await isAllowed(request.url)) await this.send("Fetch.continueRequest", { requestId });
    else await this.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
  }

  async frame(problem = "the page did not load") {
    const { frame } = (await this.send("Page.getFrameTree")).frameTree;
    if (frame.url !== "about:blank") await requireAllowed(frame.unreachableUrl ?? frame.url);
    if (frame.unreachableUrl) throw new Error(`Cannot open ${new URL(frame.unreachableUrl).host}: ${problem}.`);
    return frame;
  }

  async sendToAllowedPage(method, ...calls) {
    await this.frame();
    let result;
    for (const parameters of calls) result = await this.send(method, parameters);
    return result;
  }
}

const verbs = {
  async go(tab, { url }) {
    await requireAllowed(url);
    const { errorText } = await tab.send("Page.navigate", { url });
    if (!errorText) return;
    await tab.frame(errorText);
    throw new Error(`Cannot open ${new URL(url).host}: ${errorText}.`);
  },

  async ask(tab, { name, given }) {
    const script = await (await fetch("page.js")).text();
    try {
      const world = await tab.send("Page.createIsolatedWorld", { frameId: (await tab.frame()).id, worldName: "automations" });
      const { result } = await tab.send("Runtime.evaluate", {
        expression: `(${script})(${JSON.stringify(name)}, ${JSON.stringify(given)})`,
        contextId: world.executionContextId,
        awaitPromise: true,
      });
      await tab.frame(); // it may have moved on before the script began
      if ("value" in result) return result.value;
    } catch (error) {
      if (error.kind || !REPLACED.test(error.message)) throw error;
    }
    throw new Problem("changed", "The page has changed.");
  },

  async click(tab, { x, y }) {
    const press = { x, y, button: "left", clickCount: 1 };
    const events = [{ type: "mouseMoved", x, y }, { type: "mousePressed", ...press }, { type: "mouseReleased", ...press }];
    await tab.sendToAllowedPage("Input.dispatchMouseEvent", ...events);
  },

  async type(tab, { text }) {
    await tab.sendToAllowedPage("Input.insertText", { text });
  },

  async enter(tab) {
    const key = { key: "Enter", code: "Enter", windowsVirtualKeyCode: 13 };
    await tab.sendToAllowedPage("Input.dispatchKeyEvent", { type: "keyDown", text: "\r", ...key }, { type: "keyUp", ...key });
  },

  async stop(tab) {
    await tab.send("Page.stopLoading");
  },

  async screenshot(tab) {
    const { data } = await tab.sendToAllowedPage("Page.captureScreenshot", {});
    await tab.frame();
    return data;
  },
};

async function tabFor({ tab: key, verb, lifetime }) {
  if (tabs.has(key)) return tabs.get(key);
  if (verb !== "go") throw new Error("No page is open.");
  if (tabs.size >= MOST_TABS) throw new Error(`The browser is busy with ${MOST_TABS} other actions.`);
  const tab = new Tab();
  tabs.set(key, tab);
  setTimeout(() => close(key), lifetime * 1000);
  await tab.open();
  return tab;
}

async function close(key) {
  const tab = tabs.get(key);
  tabs.delete(key);
  if (tab?.id) await chrome.tabs.remove(tab.id).catch(() => {}); // the user may have closed it
}

export const isBusy = () => tabs.size > 0;
export const closeAll = () => Promise.all([...tabs.keys()].map(close));

export async function carryOut(command) {
  const { id, verb, given } = command;
  if (verb === "close") return close(command.tab);
  try {
    if (!Object.hasOwn(verbs, verb)) throw new Problem("denied", `The extension is too old to know "${verb}".`);
    return { id, value: await verbs[verb](await tabFor(command), given) };
  } catch (error) {
    return { id, problem: error.kind ?? "failed", value: error.message };
  }
}

const tabWithId = (id) => [...tabs.values()].find((each) => each.id === id);

chrome.debugger.onEvent.addListener(({ tabId }, method, parameters) => {
  tabWithId(tabId)?.hear(method, parameters).catch(() => {}); // it has closed since
});

// Nothing would watch a window that the page's own script opens, or ever close it.
chrome.webNavigation.onCreatedNavigationTarget.addListener(({ sourceTabId, tabId }) => {
  if (tabWithId(sourceTabId)) chrome.tabs.remove(tabId).catch(() => {});
});
