// Light or dark: the system's choice, until someone makes their own.

import { betweenVisits } from "./preferences.js";

export function offerThemes(button) {
  const { dataset } = document.documentElement;
  dataset.theme = betweenVisits.recall("theme") ?? "";
  button.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    dataset.theme = (dataset.theme || system) === "dark" ? "light" : "dark";
    betweenVisits.remember("theme", dataset.theme);
  });
}
