// Signing in, and the frame around the views.

import { badge, h, problem, update } from "./dom.js";
import { Info } from "./figures.js";
import { clock, span } from "./format.js";
import { BrinkNode, isOutage } from "./node.js";
import { consoleView } from "./views/console.js";
import { keysView } from "./views/keys.js";
import { nodesView } from "./views/nodes.js";
import { overview } from "./views/overview.js";
import { scriptsView } from "./views/scripts.js";
import { slowLogView } from "./views/slowlog.js";
import { streamView } from "./views/stream.js";
import { split } from "./words.js";

/** @import { Word } from "../../js/core/values.js" */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => unknown} [refresh] Is called once a second while the view is shown.
 * @property {(name?: Word) => unknown} [open] Is called when the address, or the space, changes. It gets the key or script that the address names.
 * @property {() => void} [leave]
 */

/** @type {Record<string, {title: string, make: (node: BrinkNode) => View, inSpace?: boolean}>} */
const VIEWS = {
  overview: { title: "Overview", make: overview },
  nodes: { title: "Nodes", make: nodesView },
  keys: { title: "Keys", make: keysView, inSpace: true },
  stream: { title: "Stream tail", make: streamView, inSpace: true },
  scripts: { title: "Scripts", make: scriptsView, inSpace: true },
  slowlog: { title: "Slow log", make: slowLogView },
  console: { title: "Console", make: consoleView, inSpace: true },
};
const THEMES = ["system", "light", "dark"];
const POLL_MS = 1000;

const $ = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = localStorage.theme = theme;
  $("#theme").textContent = `Theme: ${theme}`;
}

/** Moves a token from the address, where history and onlookers would have it, to this tab's storage. */
function takeToken() {
  const given = /^#token=(.*)/s.exec(location.hash)?.[1];
  if (given === undefined) return false;
  history.replaceState(null, "", location.pathname);
  sessionStorage.token = new URLSearchParams(`token=${given.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("token");
  return true;
}

/** @param {string} reason */
function signOut(reason) {
  sessionStorage.clear();
  sessionStorage.refusal = reason;
  location.reload();
}

/** @param {string} reason */
function askForToken(reason) {
  $("#login").hidden = false;
  $("#refusal").textContent = reason;
  $("#token").focus();
  $("#token").select();
}

let lostAt = 0;

/** @param {{connected: boolean, cause?: Error & {code?: string}}} status */
function showStatus({ connected, cause }) {
  if ($("#app").hidden) return;
  if (cause?.code === "WRONGPASS") return signOut(cause.message);
  lostAt = connected ? 0 : lostAt || Date.now();
  document.body.classList.toggle("offline", !connected);
  update($("#status"), connected ? badge("● Live", "good") : badge("○ Disconnected", "bad"));
  update($("#alarm"), ...(connected ? [] : [h("strong", {}, `No connection to the node since ${clock(lostAt)}. `), `What you see is from before then. Trying again, because ${cause?.message}.`]));
}

/** @param {string} token */
async function signIn(token) {
  let node;
  try {
    node = await BrinkNode.signIn(token, showStatus);
  } catch (error) {
    const { code, message } = /** @type {Error & {code?: string}} */ (error);
    if (code === "WRONGPASS") delete sessionStorage.token;
    return askForToken(message);
  }
  sessionStorage.token = token;
  $("#login").remove();
  $("#app").hidden = false;
  showStatus({ connected: true });
  await node.read();
  run(node);
}

/** @param {BrinkNode} node */
async function run(node) {
  const names = Object.keys(VIEWS);
  const views = Object.fromEntries(names.map((name) => [name, VIEWS[name].make(node)]));
  const links = names.map((name, i) => h("a", { href: `#${name}`, "aria-keyshortcuts": i + 1 }, VIEWS[name].title, h("kbd", { "aria-hidden": "true" }, String(i + 1))));
  const trouble = h("div");
  let current = "";
  $("nav").append(...links);

  const complain = (/** @type {unknown} */ error) => isOutage(error) || update(trouble, problem(error));
  const refresh = async () => {
    const { info } = node;
    const about = info instanceof Info ? [info.role, `up ${span(1000 * info.number("uptime_in_seconds"))}`] : [];
    update($("#identity"), [location.host, ...about].join(" · "));
    await Promise.resolve(views[current].refresh?.()).catch(complain);
  };

  async function navigate() {
    const [wanted, query] = location.hash.slice(1).split("?");
    const name = names.includes(wanted) ? wanted : names[0];
    const parameters = new URLSearchParams(query);
    update(trouble);
    if (name !== current) {
      views[current]?.leave?.();
      current = name;
      document.title = `${VIEWS[name].title} · ${location.host} · Brink`;
      $("#title").textContent = VIEWS[name].title;
      $("#space-choice").hidden = !VIEWS[name].inSpace;
      links.forEach((link, i) => (link.ariaCurrent = names[i] === name ? "page" : null));
      $("main").replaceChildren(trouble, views[name].element);
      $("#title").focus();
    }
    try {
      const space = parameters.has("space") ? Number(parameters.get("space")) : node.space;
      if (space !== node.space) await node.enter(space);
      $("#space").value = String(node.space ?? "");
      await Promise.all([refresh(), views[name].open?.(split(parameters.get("name") ?? "")[0])]);
    } catch (error) {
      $("#space").value = String(node.space ?? "");
      update(trouble, problem(error));
    }
  }

  addEventListener("hashchange", navigate);
  $("#space").addEventListener("change", () => (location.hash = `${current}?space=${Number($("#space").value)}`));
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
    if (typing && event.key === "Escape" && !event.defaultPrevented) $("#title").focus();
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const target = event.key === "/" ? $("main :is(input, textarea)") : links[Number(event.key) - 1];
    if (!target) return;
    event.preventDefault();
    if (target instanceof HTMLAnchorElement) target.click();
    else target.focus();
  });

  navigate();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    await node.read();
    if (!document.hidden) await refresh();
  }
}

setTheme(localStorage.theme ?? THEMES[0]);
$("#theme").addEventListener("click", () => setTheme(THEMES[(THEMES.indexOf(localStorage.theme) + 1) % THEMES.length]));
$("#sign-out").addEventListener("click", () => signOut(""));
$("#login").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn($("#token").value);
});
addEventListener("hashchange", () => takeToken() && location.reload());

takeToken();
if (sessionStorage.token) signIn(sessionStorage.token);
else askForToken(sessionStorage.refusal ?? "");
delete sessionStorage.refusal;
