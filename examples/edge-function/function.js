// An edge function, for any runtime that calls fetch(request, env): it limits each
// caller, and caches what the origin answers. It knows Brink only as a REST URL.

import { Ratelimit } from "@upstash/ratelimit";
import { Redis } from "@upstash/redis";

const cacheSeconds = 60;

export default {
  /**
   * @param {Request} request
   * @param {{BRINK_URL: string, BRINK_TOKEN: string, ORIGIN: string}} env
   */
  async fetch(request, env) {
    if (request.method !== "GET") return new Response(null, { status: 405, headers: { Allow: "GET" } });
    const redis = new Redis({ url: env.BRINK_URL, token: env.BRINK_TOKEN });

    // The platform sets this header. Use the one that yours does not let a caller forge.
    const caller = request.headers.get("cf-connecting-ip") ?? "unknown";
    const { success, reset } = await new Ratelimit({ redis, limiter: Ratelimit.tokenBucket(5, "1 m", 5) }).limit(caller);
    if (!success) {
      const seconds = Math.max(1, Math.ceil((reset - Date.now()) / 1000));
      return new Response("too many requests\n", { status: 429, headers: { "Retry-After": String(seconds) } });
    }

    const { pathname, search } = new URL(request.url);
    const key = `page:${pathname}${search}`;
    /** @type {{data: unknown} | null} */
    const cached = await redis.get(key);
    if (cached) return Response.json(cached.data, { headers: { "X-Cache": "hit" } });

    const answer = await fetch(env.ORIGIN + pathname + search);
    if (!answer.ok) return answer;
    const data = await answer.json();
    await redis.set(key, { data }, { ex: cacheSeconds });
    return Response.json(data, { headers: { "X-Cache": "miss" } });
  },
};
