// Package guest is for writing functions in Go that FUNCTION LOAD takes as a WebAssembly module:
//
//	func init() { guest.Library("counters") }
//
//	//go:wasmexport bump
//	func bump() {
//		guest.Handle(func(keys, args []string) (any, error) { return guest.Call("INCR", keys[0]) })
//	}
//
//	func main() {}
//
// Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o counters.wasm
//
// Package initialisation runs once, when the module is loaded. Every call starts from the state that it left.
package guest
