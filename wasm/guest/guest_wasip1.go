package guest

import (
	"strconv"
	"strings"
	"unsafe"
)

// The kinds of value.
const (
	kindNull = iota
	kindInteger
	kindString
	kindStatus
	kindError
	kindArray
)

//go:wasmimport brink library
func hostLibrary(name string)

//go:wasmimport brink flags
func hostFlags(function, flags string)

//go:wasmimport brink next
func hostNext() uint32

//go:wasmimport brink number
func hostNumber() int64

//go:wasmimport brink text
func hostText(into *byte)

//go:wasmimport brink word
func hostWord(word string)

//go:wasmimport brink call
func hostCall()

//go:wasmimport brink reply
func hostReply(kind uint32, number int64, text *byte)

// A Status is a simple string, such as OK.
type Status string

// An Error is an error reply. Its first word is a code, such as ERR or WRONGTYPE.
type Error string

func (e Error) Error() string { return string(e) }

// Library names the library. Call it from init.
func Library(name string) { hostLibrary(name) }

// Flags gives an exported function flags, such as "no-writes". Call it from init.
func Flags(function string, flags ...string) { hostFlags(function, strings.Join(flags, ",")) }

// Handle is the body of an exported function. It replies with handler's error, or else with its result: nil,
// a bool, an int, an int64, a float64 (as text), a string, a []byte, a Status, an error, a []string, or a []any of those.
func Handle(handler func(keys, args []string) (any, error)) {
	keys := readStrings()
	result, err := handler(keys, readStrings())
	if err != nil {
		result = err
	}
	reply(result)
}

// Call runs a command. It returns an Error, or a result that is nil, an int64, a string, a Status or a []any of those.
func Call(command string, args ...string) (any, error) {
	hostWord(command)
	for _, arg := range args {
		hostWord(arg)
	}
	hostCall()
	result := read()
	if err, failed := result.(Error); failed {
		return nil, err
	}
	return result, nil
}

func readText() string {
	text := make([]byte, hostNumber())
	hostText(unsafe.SliceData(text))
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func readStrings() []string {
	hostNext()
	list := make([]string, hostNumber())
	for i := range list {
		hostNext()
		list[i] = readText()
	}
	return list
}

func read() any {
	switch hostNext() {
	case kindInteger:
		return hostNumber()
	case kindString:
		return readText()
	case kindStatus:
		return Status(readText())
	case kindError:
		return Error(readText())
	case kindArray:
		list := make([]any, hostNumber())
		for i := range list {
			list[i] = read()
		}
		return list
	}
	return nil
}

func replyText(kind uint32, text string) { hostReply(kind, int64(len(text)), unsafe.StringData(text)) }

func replyList[T any](list []T) {
	hostReply(kindArray, int64(len(list)), nil)
	for _, item := range list {
		reply(item)
	}
}

func reply(value any) {
	switch v := value.(type) {
	case nil:
		hostReply(kindNull, 0, nil)
	case bool:
		var number int64
		if v {
			number = 1
		}
		hostReply(kindInteger, number, nil)
	case int:
		hostReply(kindInteger, int64(v), nil)
	case int64:
		hostReply(kindInteger, v, nil)
	case float64:
		replyText(kindString, strconv.FormatFloat(v, 'g', -1, 64))
	case string:
		replyText(kindString, v)
	case []byte:
		hostReply(kindString, int64(len(v)), unsafe.SliceData(v))
	case Status:
		replyText(kindStatus, string(v))
	case Error:
		replyText(kindError, string(v))
	case error:
		replyText(kindError, "ERR "+v.Error())
	case []string:
		replyList(v)
	case []any:
		replyList(v)
	default:
		panic("guest: a result has a type that Handle does not list")
	}
}
