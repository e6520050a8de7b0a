// A user's program, in strict TypeScript.

import { BrinkError, type Client, type Entry, type connect as Connect, quota, toBytes } from "@brinkcache/client";
import type { Options } from "@brinkcache/client/core";

export async function use(connect: typeof Connect, url: string, token: string): Promise<string> {
  const options: Options = { token: async () => token };
  const brink: Client = await connect(url, options);
  await brink.multi([["FLUSHALL"], ["SET", "k", "v"], ["SET", "bytes", new Uint8Array([255])], ["XADD", "s", "1-0", "f", "v"]]);
  const entry = (await brink.follow("s", "0").next()).value as Entry;
  const answer: { n: number } = await brink.remember("answer", 1000, async () => ({ n: 42 }));
  const results = [
    await brink.cached<string | null>("GET", "k"),
    await brink.call<bigint>("INCRBY", "n", 2n ** 53n + 1n),
    toBytes(await brink.call("GET", "bytes"))[0],
    (await brink.limiter("api", quota(1, 1000)).allow("ada")).allowed,
    entry.id,
    answer.n,
    await brink.script("return redis.call('INCR', KEYS[1])").run(["k"]).catch((error) => error instanceof BrinkError && error.code),
  ];
  await brink.close();
  return results.join(" ");
}

/** Never called. If the types were missing or loose, these lines would be no errors, and that is one. */
export async function misuse(brink: Client) {
  // @ts-expect-error An object is no argument.
  await brink.call("SET", "k", {});
  // @ts-expect-error A decision has no such field.
  (await brink.limiter("api", quota(1, 1000)).allow("ada")).success;
  // @ts-expect-error The news of missed messages has no payload.
  for await (const message of await brink.subscribe("news")) message.payload;
}
