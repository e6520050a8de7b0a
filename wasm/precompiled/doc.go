// Package precompiled runs WebAssembly modules that users bring, written in any language.
//
// Load decodes a module and rewrites its code, so that it cannot outrun its limits: every loop and
// function burns fuel, every call counts its depth, bulk memory operations are charged by their size,
// and memory grows only through the host. It then runs the module's initialisation once and keeps a
// snapshot, from which each call starts.
//
// A module reaches the outside only through the functions in abi.go, which docs/modules.md describes.
// Its WASI imports link, and do nothing.
package precompiled
