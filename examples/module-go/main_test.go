package main

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/test/guesttest"
)

func TestReserve(t *testing.T) {
	h := guesttest.Load(t, guesttest.BuildGo(t, "."), time.Minute)
	h.Do("hset shop apple 5 pear 2")
	h.Expect("fcall stock_reserve 1 shop apple 2 pear 01", "[3 1]")
	h.Expect("fcall stock_reserve 1 shop apple 1 pear 1 pear 1", "-SOLDOUT pear")
	h.Expect("fcall stock_reserve 1 shop plum 1", "-SOLDOUT plum")
	h.Expect("fcall stock_reserve 1 shop apple -1", "-ERR the count of apple is not a positive number")
	h.Expect("fcall stock_reserve 0", "-ERR stock_reserve takes one key, then items and their counts")
	h.Expect("hmget shop apple pear", `["3" "1"]`)
}
