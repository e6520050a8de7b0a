// Package lua runs Lua 5.1 by compiling it to WebAssembly. There is no interpreter.
//
// A Runtime is a fixed set of read-only globals and a pool of workers. Compile a script once,
// then run it on any worker:
//
//	s, err := runtime.Acquire()
//	...
//	defer s.Release()
//	err = s.Run(script, limits, func(chunk lua.Value) {
//		s.SetVariable(0, s.NewStringArray(keys))
//		reply(s, s.Call(chunk))
//	})
//
// # Library functions
//
// A Function reads its arguments from the State, pushes its results and returns their number.
// It fails by calling Errorf or Raise, which panic, as does any method that passes a limit: use
// defer for whatever must be undone. Work that grows with its input calls Charge as it goes.
//
// # Values and the collector
//
// A Value belongs to one run, and so does a []byte that views a string. Objects never move.
// Making strings and tables never collects, so a Function can build a result of any shape
// without protecting its parts. The collector runs only inside methods that may run Lua code:
// Call, Index, SetIndex, Less, Sort and Map, and in Safepoint. Across those, a value and any view of it survive only if it
// is an argument, has been pushed, or can be reached from one that is.
//
// # Stages
//
// Package syntax parses, resolve binds names and proves types, and codegen emits a module. That
// module imports the hot primitives from the one that package core builds, and both work on the
// objects that package heap lays out. Whatever is rare or bulky is left to Go, in this package.
package lua
