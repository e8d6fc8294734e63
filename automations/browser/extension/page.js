// All that is ever run in a page, by the extension and by the server's browser alike.
// The file is one expression, which is called with a function's name and its arguments.
async (name, { most, ...given }) => {
  const QUIET_MS = 150;
  const MOST_SETTLE_MS = 3000;
  const MOST_DESCRIBED = 1000;

  const fail = (message) => {
    throw new Error(message);
  };

  function all(selector, root = document) {
    try {
      if (!/^(\/|\.\/|\()/.test(selector)) return [...root.querySelectorAll(selector)];
      // By itself, "//" would search the whole page from any root.
      const path = selector.replace(/^(\(*)\/\//, "$1.//");
      const found = document.evaluate(path, root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      const nodes = Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index));
      return nodes.filter((node) => node instanceof Element);
    } catch {
      fail(`${selector} is not a valid CSS or XPath selector.`);
    }
  }

  const isVisible = (element) =>
    element.checkVisibility({ checkVisibilityCSS: true }) && element.getBoundingClientRect().height > 0;
  const shown = (selector) => all(selector).find(isVisible);
  const needed = (selector) => shown(selector) ?? fail("The element has gone.");
  const textOf = (element) => (element.innerText ?? element.textContent).trim();

  function announce(element) {
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
  }

  // An action has one tab. A target that names one of the page's frames opens no other.
  function keepInTab(element) {
    const frames = all("iframe[name], frame[name]").map((frame) => frame.name);
    for (const each of [element.closest("a"), element.closest("form")]) {
      const target = each?.getAttribute("target") ?? all("base[target]")[0]?.target;
      if (target && !frames.includes(target)) each?.setAttribute("target", "_self");
    }
  }

  function pathTo(element) {
    const parent = element.parentElement;
    return parent ? `${pathTo(parent)} > :nth-child(${[...parent.children].indexOf(element) + 1})` : ":root";
  }

  function read(element, attribute) {
    if (!element) return null;
    if (!attribute) return textOf(element);
    if (attribute === "value" && element.type === "password") return null;
    // The properties hold whole URLs, and what a field has in it now.
    const isLive = ["href", "src", "value"].includes(attribute) && typeof element[attribute] === "string";
    return isLive ? element[attribute] : element.getAttribute(attribute);
  }

  function readFields(row, fields) {
    const cell = (selectors) => (selectors.length ? selectors.flatMap((each) => all(each, row))[0] : row);
    return Object.fromEntries(
      Object.entries(fields).map(([key, { selectors, attribute }]) => [key, read(cell(selectors), attribute)]),
    );
  }

  const functions = {
    where: () => ({
      url: location.href,
      status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
      began: performance.timeOrigin,
    }),

    // Until the page has loaded and stopped changing. Some never do.
    settle: () =>
      new Promise((resolve) => {
        const began = performance.now();
        let changed = began;
        const observer = new MutationObserver(() => (changed = performance.now()));
        observer.observe(document, { childList: true, subtree: true, characterData: true });
        const timer = setInterval(() => {
          const isQuiet = document.readyState === "complete" && performance.now() - changed > QUIET_MS;
          if (!isQuiet && performance.now() - began < MOST_SETTLE_MS) return;
          observer.disconnect();
          clearInterval(timer);
          resolve(performance.timeOrigin);
        }, 20);
      }),

    first: ({ selectors, visible }) => selectors.findIndex((each) => (visible ? shown(each) : all(each).length)),

    describe: ({ selector }) =>
      all(selector)
        .filter(isVisible)
        .slice(0, MOST_DESCRIBED)
        .map((element) => ({
          selector: pathTo(element),
          tag: element.localName,
          text: textOf(element.labels?.[0] ?? element) || (/^(submit|button)$/.test(element.type) ? element.value : ""),
          attributes: Object.fromEntries([...element.attributes].map((each) => [each.name, each.value])),
        })),

    extract: ({ selector, attribute, fields, many }) =>
      (many ? all(selector) : [shown(selector) ?? all(selector)[0]].filter(Boolean)).map((element) =>
        fields ? readFields(element, fields) : read(element, attribute),
      ),

    content: () => ({
      url: location.href,
      title: document.title,
      text: textOf(document.body ?? document.documentElement),
      links: all("a[href]")
        .filter((link) => /^https?:/.test(link.href) && isVisible(link))
        .map((link) => ({ text: textOf(link), url: link.href })),
    }),

    aim({ selector }) {
      const element = shown(selector);
      if (!element) return { obstacle: "it has gone" };
      if (element.matches(":disabled")) return { obstacle: "it is disabled" };
      element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      const box = element.getClientRects()[0];
      const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
      const hit = document.elementFromPoint(x, y);
      if (!element.contains(hit) && hit?.closest("label")?.control !== element) {
        return { obstacle: "another element covers it" };
      }
      keepInTab(element);
      return { x, y };
    },

    // Whether the element takes keystrokes. One for a date or a time ignores them, and has to be filled.
    focus({ selector, password }) {
      const element = needed(selector);
      // Anywhere else, a screenshot would show it.
      if (password && !element.matches("input[type=password]")) fail("A secret is typed only into a password field.");
      if (!element.matches(":read-write")) fail("The element takes no text.");
      keepInTab(element);
      element.focus();
      if (!document.activeElement.contains(element)) fail("The element does not take the focus.");
      if (element.select) element.select();
      else getSelection().selectAllChildren(element);
      return !/^(date|datetime-local|month|time|week)$/.test(element.type);
    },

    fill({ selector, text }) {
      const element = needed(selector);
      element.value = text;
      if (text && !element.value) fail(`A ${element.type} field takes the ISO 8601 form, not ${JSON.stringify(text)}.`);
      announce(element);
    },

    choose({ selector, option }) {
      const element = needed(selector);
      const options = [...(element.options ?? fail("The element is no <select>."))].filter((each) => !each.disabled);
      const chosen = options.find((each) => each.value === option) ?? options.find((each) => each.label === option);
      element.selectedIndex = (chosen ?? fail(`There is no option ${JSON.stringify(option)}.`)).index;
      announce(element);
    },
  };

  try {
    if (location.href === "about:blank") fail("No page is open.");
    if (!/^https?:$/.test(location.protocol)) fail(`The browser is on a ${location.protocol} page, not on the web.`);
    if (document.readyState === "loading") {
      await new Promise((resolve) => document.addEventListener("readystatechange", resolve, { once: true }));
    }
    const value = (await functions[name](given)) ?? null;
    const text = JSON.stringify({ value }, (_, each) => (typeof each === "string" ? each.toWellFormed() : each));
    return text.length > most ? JSON.stringify({ tooLarge: true }) : text;
  } catch (error) {
    return JSON.stringify({ problem: error.message });
  }
}
