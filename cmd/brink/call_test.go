package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/brinkcache/brink/runtime/host"
)

func TestCallOverEveryDoor(t *testing.T) {
	node, err := host.Embed(host.Settings{"port": "0", "http-port": "0", "token": "secret", "user": "ann on >a:b +acl|whoami"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	expect := func(url, line, want string) {
		t.Helper()
		var out strings.Builder
		err := command(&out, io.Discard).Run(t.Context(), append([]string{"brink", "call", "--url", url}, strings.Fields(line)...))
		if got := fmt.Sprint(out.String(), err); !strings.Contains(got, want) {
			t.Errorf("%s %s: got %q, want %q", url, line, got, want)
		}
	}
	urls := []string{"redis://" + node.Addr(), "ws://" + node.HTTPAddr(), "http://" + node.HTTPAddr()}
	for _, url := range urls {
		node.Do(t.Context(), "FLUSHALL")
		expect(url, "--token secret RPUSH list help --raw é", "(integer) 3\n<nil>")
		expect(url, "--token secret LRANGE list 0 -1", "1) \"help\"\n2) \"--raw\"\n3) \"é\"\n<nil>")
		expect(url, "--token secret --raw LRANGE list -2 -1", "--raw\né\n<nil>")
		expect(url, "--token secret GET none", "(nil)\n<nil>")
		expect(url, "--token secret INFO keyspace", "\r\ndb0:keys=1,")
		expect(url, "--token secret GET list", "wrong kind of value\nthe command failed")
		expect(url, "--token wrong PING", "WRONGPASS")
		expect(url, "--token ann:wrong PING", "WRONGPASS")
		expect(url, "--token ann:a:b ACL WHOAMI", `"ann"`)
		expect(strings.Replace(url, "//", "//ann:a%3Ab@", 1), "--token secret ACL WHOAMI", `"ann"`)
		expect(strings.Replace(url, "//", "//:secret@", 1), "ACL WHOAMI", `"default"`)
	}
	expect(urls[1]+"/1", "--token secret DBSIZE", "(integer) 0\n")
	expect(urls[2]+"/1", "--token secret DBSIZE", "REST runs in the first space")
	expect(urls[0]+"/one", "--token secret DBSIZE", "not the number of a space")
	expect(urls[1], "--token secret SUBSCRIBE news", "SUBSCRIBE needs a redis:// URL")
	expect("ws://"+node.Addr(), "PING", "use a redis:// URL")
	expect("http://"+node.Addr(), "PING", "use a redis:// URL")
	node.Do(t.Context(), "CONFIG", "SET", "token", "with:colon")
	expect(urls[0], "--token with:colon ACL WHOAMI", `"default"`)
	node.Do(t.Context(), "CONFIG", "SET", "token", "secret")
	expect("redis://:secret@"+node.Addr()+"/1", "DBSIZE", "(integer) 0\n")
	expect("redis://"+node.HTTPAddr(), "PING", "use a ws:// or http:// URL")
	expect("localhost:6379", "PING", "--url must look like")
	expect(urls[0], "--tls-ca-cert-file call_test.go PING", "has no certificate in PEM")
	expect(urls[0], "", "name a command")
	node.Close()
	for _, url := range urls {
		expect(url, "PING", "start one with `brink serve`")
	}
}
