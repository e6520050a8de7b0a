// A library of functions, written in AssemblyScript, that keeps a user's recently viewed items.
//
//   npx asc recent.ts -o recent.wasm
//   redis-cli -x FUNCTION LOAD < recent.wasm
//   redis-cli FCALL recent_view 1 viewed:7 lamp

import { command, Kind, nameLibrary, Value } from "./brink";

const KEPT = 3;

nameLibrary("recent");

/** Moves an item to the front of a list, drops the oldest, and replies with the list. */
export function recent_view(): void {
  const keys = Value.read().items;
  const args = Value.read().items;
  view(keys, args).send();
}

function view(keys: Value[], args: Value[]): Value {
  if (keys.length != 1 || args.length != 1) return Value.of("ERR recent_view takes one key and one item", Kind.Error);
  const list = keys[0], item = args[0], zero = Value.of("0"), last = Value.of(`${KEPT - 1}`);
  const removed = command("LREM", [list, zero, item]);
  if (removed.kind == Kind.Error) return removed;
  command("LPUSH", [list, item]);
  command("LTRIM", [list, zero, last]);
  return command("LRANGE", [list, zero, last]);
}
