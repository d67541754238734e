// The page that starts and finishes an exam. It is loaded again whenever the exam's state changes.
import { Countdown } from "./countdown.js";
import { $ } from "./elements.js";

new Countdown(JSON.parse($("#state").textContent), { changed: () => location.reload() });
