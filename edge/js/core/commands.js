// What a client must know about commands, because its callers share a session.

import { BrinkError, lower, spell } from "./values.js";

/** @import { Word } from "./values.js" */

const changeSession = new Set(
  "select multi exec discard watch unwatch auth hello reset quit shutdown monitor subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe".split(" "),
);
const aboutOtherClients = new Set("list kill pause unpause unblock help".split(" "));
const blocking = new Set("blpop brpop blmove brpoplpush blmpop bzpopmin bzpopmax bzmpop wait waitaof waitedges claim".split(" "));

/** Returns a command's words, unless it would change the session for the other callers. @param {readonly unknown[]} args */
export function spellShareable(args) {
  const words = spell(args);
  const name = lower(words[0]);
  if (changeSession.has(name) || (name === "client" && words.length > 1 && !aboutOtherClients.has(lower(words[1])))) {
    throw new BrinkError(`ERR ${name.toUpperCase()} needs a connection of its own, and this one is shared`);
  }
  return words;
}

/** Reports whether a command can hold up those behind it. @param {Word[]} words */
export function mayWait(words) {
  const name = lower(words[0]);
  return blocking.has(name) || ((name === "xread" || name === "xreadgroup") && words.some((word) => lower(word) === "block"));
}
