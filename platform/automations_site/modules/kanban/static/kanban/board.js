// Dropping a card presses its own button for that column, so it is the same request as without a mouse.
let dragged = null;

function buttonFor(event) {
  const column = event.target.closest?.(".kanban section")?.dataset.name;
  return [...(dragged?.querySelectorAll("button") ?? [])].find((button) => button.value === column);
}

document.addEventListener("dragstart", (event) => {
  dragged = event.target.closest?.(".kanban article");
});
document.addEventListener("dragend", () => {
  dragged = null;
});
document.addEventListener("dragover", (event) => {
  if (buttonFor(event)) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  const button = buttonFor(event);
  if (!button) return;
  event.preventDefault();
  button.click();
});
