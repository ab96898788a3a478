// Starts the page: from the report inside it, or else from the server that sent it.

import { EmbeddedReport } from "./embedded.js";
import { listenForKeys } from "./keys.js";
import { LivePage } from "./live.js";
import { Screen } from "./screen.js";
import { offerThemes } from "./theme.js";

offerThemes(document.getElementById("theme"));
listenForKeys(document.querySelector("main"));

const embedded = JSON.parse(document.getElementById("report").textContent);
if (embedded) new Screen(new EmbeddedReport(embedded)).draw();
else new LivePage().run();
