const form = document.getElementById("decisions");

document.getElementById("all")?.addEventListener("change", (event) => {
  for (const box of document.getElementsByName("selected")) box.checked = event.target.checked && !box.disabled;
});

// After a decision, what was under the finger is there again, so that a second tap cannot land on another item.
form.addEventListener("submit", ({ submitter }) => {
  const cards = [...form.querySelectorAll("article")];
  const inView = cards.findLast((card) => card.getBoundingClientRect().top < innerHeight);
  const isBulk = Boolean(submitter.closest(".bulk"));
  const card = isBulk ? inView : submitter.closest("article");
  sessionStorage.automationsPlace = JSON.stringify([card.id, card.getBoundingClientRect().bottom, isBulk]);
});

const [id, bottom, wasBulk] = JSON.parse(sessionStorage.automationsPlace ?? "[]");
sessionStorage.removeItem("automationsPlace");
if (id && document.getElementById(id)) {
  form.querySelector(".bulk")?.classList.toggle("pressed", wasBulk);
  const top = scrollY + document.getElementById(id).getBoundingClientRect().bottom - bottom;
  document.body.style.minHeight = `${top + innerHeight}px`; // or a short page could not scroll that far
  scrollTo(0, top);
}
