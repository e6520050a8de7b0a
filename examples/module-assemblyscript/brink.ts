// Brink's module ABI, for AssemblyScript. The imports come from the module that this file is named after.

declare function library(name: usize, length: i32): void;
declare function next(): Kind;
declare function number(): i64;
declare function text(into: usize): void;
declare function word(word: usize, length: i32): void;
declare function call(): void;
declare function reply(kind: Kind, number: i64, text: usize): void;

export enum Kind { Null, Integer, String, Status, Error, Array }

/** An argument, or the result of a command. */
export class Value {
  integer: i64 = 0;
  bytes: ArrayBuffer = new ArrayBuffer(0);
  items: Value[] = [];

  constructor(public kind: Kind) {}

  /** Reads the next value. A function starts with two to read: the array of its keys, then that of its arguments. */
  static read(): Value {
    const value = new Value(next());
    if (value.kind == Kind.Integer) {
      value.integer = number();
    } else if (value.kind == Kind.Array) {
      for (let left = number(); left > 0; left--) value.items.push(Value.read());
    } else if (value.kind != Kind.Null) {
      value.bytes = new ArrayBuffer(i32(number()));
      text(changetype<usize>(value.bytes));
    }
    return value;
  }

  static of(text: string, kind: Kind = Kind.String): Value {
    const value = new Value(kind);
    value.bytes = String.UTF8.encode(text);
    return value;
  }

  /** Makes this value the function's reply. */
  send(): void {
    if (this.kind == Kind.Array) {
      reply(this.kind, this.items.length, 0);
      for (let i = 0; i < this.items.length; i++) this.items[i].send();
    } else {
      reply(this.kind, this.kind == Kind.Integer ? this.integer : this.bytes.byteLength, changetype<usize>(this.bytes));
    }
  }
}

/** Names the library. Call it at the top level. */
export function nameLibrary(name: string): void {
  const bytes = String.UTF8.encode(name);
  library(changetype<usize>(bytes), bytes.byteLength);
}

/** Runs a command. If it fails, the result is of Kind.Error. */
export function command(name: string, args: Value[]): Value {
  const words = [Value.of(name)].concat(args);
  for (let i = 0; i < words.length; i++) word(changetype<usize>(words[i].bytes), words[i].bytes.byteLength);
  call();
  return Value.read();
}
