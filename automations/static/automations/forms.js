// What the server cannot know about a page to which the user has gone back.

function isEdited(control) {
  if (control.type === "select-one") {
    const first = [...control.options].findIndex((option) => option.defaultSelected);
    return control.selectedIndex !== Math.max(first, 0);
  }
  if (["checkbox", "radio"].includes(control.type)) return control.checked !== control.defaultChecked;
  return "defaultValue" in control && control.value !== control.defaultValue;
}

// The browser fetches the form afresh, and puts back what was typed. That was typed over the values of the time.
function keepSeen(input) {
  const seen = JSON.parse(input.value);
  const place = `automationsSeen ${window.navigation?.currentEntry?.key ?? location.pathname}`;
  const isNewVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  const before = isNewVisit ? null : JSON.parse(sessionStorage.getItem(place));
  for (const control of input.form.elements) {
    if (before && control.name in seen && isEdited(control)) seen[control.name] = before[control.name] ?? "";
  }
  input.value = JSON.stringify(seen);
  sessionStorage.setItem(place, input.value);
  // Once it is saved, an edited value that comes back and differs from the stored one has been changed by someone else.
  input.form.addEventListener("submit", () => {
    for (const control of input.form.elements) if (isEdited(control)) delete seen[control.name];
    sessionStorage.setItem(place, JSON.stringify(seen));
  });
}

addEventListener("pageshow", (event) => {
  if (event.persisted) {
    // The very same page. Pressing "Run now" on it again is no double click, so it needs another key.
    for (const button of document.querySelectorAll("button[name=_submission]")) button.value += "-";
    return;
  }
  const input = document.querySelector(".automations-form [name=_seen]");
  if (input) keepSeen(input);
});
