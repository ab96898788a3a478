// Shortcuts: "/" goes to the search field, "j" and "k" to the next and previous row.

export function listenForKeys(main) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, select, dialog *");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const target = keyTarget(main, event.key);
    if (!target) return;
    event.preventDefault();
    target.focus();
  });
}

function keyTarget(main, key) {
  if (key === "/") return main.querySelector("input[type=search]");
  if (key !== "j" && key !== "k") return null;
  const rows = [...main.querySelectorAll("a.row")];
  return rows[rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1)];
}
