//go:build !unix

package slab

func reserve(size int) []byte { return make([]byte, size) }

func unreserve([]byte) {}

func discard([]byte) {}
