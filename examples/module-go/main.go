//go:build wasip1

// Command module-go is a library of functions, written in Go, that keeps stock in a hash.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o stock.wasm
//	redis-cli -x FUNCTION LOAD < stock.wasm
//	redis-cli HSET shop apple 5 pear 2
//	redis-cli FCALL stock_reserve 1 shop apple 2 pear 1
package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/wasm/guest"
)

func init() { guest.Library("stock") }

func main() {}

// StockReserve is what FCALL stock_reserve calls.
//
//go:wasmexport stock_reserve
func StockReserve() { guest.Handle(reserve) }

// reserve takes all of an order out of stock, or none of it. It replies with what is left of each item.
func reserve(keys, args []string) (any, error) {
	if len(keys) != 1 || len(args) == 0 || len(args)%2 != 0 {
		return nil, errors.New("stock_reserve takes one key, then items and their counts")
	}
	ordered := map[string]int64{}
	for line := range slices.Chunk(args, 2) {
		item := line[0]
		count, err := strconv.ParseUint(line[1], 10, 32)
		if err != nil || count == 0 {
			return nil, errors.New("the count of " + item + " is not a positive number")
		}
		held, err := guest.Call("HGET", keys[0], item)
		if err != nil {
			return nil, err
		}
		text, _ := held.(string)
		ordered[item] += int64(count)
		if stock, err := strconv.ParseInt(text, 10, 64); err != nil || stock < ordered[item] {
			return nil, guest.Error("SOLDOUT " + item)
		}
	}
	var left []any
	for line := range slices.Chunk(args, 2) {
		stock, err := guest.Call("HINCRBY", keys[0], line[0], "-"+strings.TrimLeft(line[1], "0"))
		if err != nil {
			return nil, err
		}
		left = append(left, stock)
	}
	return left, nil
}
