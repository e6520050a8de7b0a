// Commands, typed as for redis-cli.

import { lower } from "../../../js/core/values.js";
import { field, form, h, note } from "../dom.js";
import { describe, pieces, split } from "../words.js";

/** @import { Value, Word } from "../../../js/core/values.js" */
/** @import { BrinkNode } from "../node.js" */

const KEPT_LINES = 400;
/** These reply with lines of text. */
const REPORTS = /^(info|client list|cluster (info|nodes))\b/;

/** @param {BrinkNode} node */
export function consoleView(node) {
  const log = h("div", { role: "log", tabindex: "0", "aria-label": "Replies" }, note("Type a command. ↑ and ↓ recall earlier ones, Esc ends a wait or a subscription, and clear empties this."));
  const line = field({ "aria-label": "Command", placeholder: "GET key" });
  /** Only in memory, since a line may hold a password. @type {string[]} */
  const earlier = [];
  let recalled = 0;
  /** The commands since MULTI. @type {Word[][] | undefined} */
  let queued;
  /** @type {Set<AbortController>} */
  const running = new Set();

  /** @param {string} text @param {string} [kind] */
  function print(text, kind) {
    const printed = log.appendChild(h("pre", { class: kind }, text));
    if (log.children.length > KEPT_LINES) log.firstChild?.remove();
    log.scrollTop = log.scrollHeight;
    return printed;
  }

  /** The session is shared, so the page itself does what would change it. @param {Word[]} words @param {AbortSignal} signal @returns {Promise<Value>} */
  async function execute(words, signal) {
    const name = lower(words[0]);
    if (name.startsWith("flush") && !confirm(`${name.toUpperCase()} deletes every key. Go on?`)) throw new Error("Not run.");
    if (queued && name !== "exec" && name !== "discard") return (queued.push(words), "QUEUED");
    if (name === "multi") return ((queued = []), "OK");
    if (queued) {
      const commands = queued;
      queued = undefined;
      return name === "exec" ? (await node.client()).multi(commands) : "OK";
    }
    if (name === "select" && words.length === 2) {
      await node.enter(Number(words[1]));
      location.hash = `console?space=${node.space}`;
      return "OK";
    }
    const client = await node.client();
    if (name !== "subscribe" && name !== "psubscribe") return client.send(words, { signal });
    const subscription = await client[name](words.slice(1), { signal });
    print("Listening. Esc ends it.", "note");
    for await (const message of subscription) print(message.missed ? "Some messages may have been missed." : `${describe(message.channel)} ${describe(message.payload)}`);
    return "OK";
  }

  async function submit() {
    const text = line.value.trim();
    line.value = "";
    if (text === "") return;
    recalled = earlier.push(text);
    if (text.toLowerCase() === "clear") return log.replaceChildren();
    print(`${node.space ?? ""}> ${text}`, "asked");
    const answer = print("…");
    const abort = new AbortController();
    running.add(abort);
    try {
      const reply = await execute(split(text), abort.signal);
      const isReport = typeof reply === "string" && !queued && REPORTS.test(text.toLowerCase());
      answer.textContent = isReport ? reply.trim().split(/\r?\n/).map((one) => pieces(one).join("")).join("\n") : describe(reply);
    } catch (error) {
      answer.textContent = describe(/** @type {any} */ (error));
      answer.className = "problem";
    }
    running.delete(abort);
    log.scrollTop = log.scrollHeight;
  }

  const stop = () => running.forEach((abort) => abort.abort(new Error("Stopped waiting.")));
  line.addEventListener("keydown", (event) => {
    const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (event.key === "Escape" && running.size > 0) stop();
    else if (step !== 0) line.value = earlier[(recalled = Math.min(Math.max(recalled + step, 0), earlier.length))] ?? "";
    else return;
    event.preventDefault();
  });

  return { element: h("section", { class: "card console" }, log, form("row", submit, line, h("button", { class: "primary" }, "Run"))), open: () => line.focus(), leave: stop };
}
