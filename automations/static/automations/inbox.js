document.getElementById("all").addEventListener("change", (event) => {
  for (const box of document.getElementsByName("selected")) box.checked = event.target.checked;
});
