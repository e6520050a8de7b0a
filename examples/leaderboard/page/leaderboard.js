import { connect } from "@brinkcache/client/core";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const ranking = /** @type {HTMLElement} */ (document.querySelector("ol"));

/** @returns {Promise<{url: string, token: string}>} */
const getAccess = async () => (await fetch("/access")).json();

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const name = String(new FormData(form).get("name"));
  const response = await fetch(`/score?${new URLSearchParams({ name })}`, { method: "POST" });
  status.textContent = await response.text();
});

/** @param {[name: string, points: number]} player */
function row([name, points]) {
  const [item, total] = [document.createElement("li"), document.createElement("b")];
  total.append(String(points));
  item.append(name, " ", total);
  return item;
}

const brink = await connect((await getAccess()).url, { token: async () => (await getAccess()).token });

// The node runs the command once for all who watch it, and pushes each new result.
for await (const { value, error } of brink.watch(["ZRANGE", "leaderboard", 0, 9, "REV", "WITHSCORES"])) {
  status.textContent = error ? "The connection is lost. Trying again…" : "";
  if (!error) ranking.replaceChildren(.../** @type {[string, number][]} */ (value).map(row));
}
