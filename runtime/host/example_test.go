package host_test

import (
	"context"
	"fmt"
	"log"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/runtime/host"
)

func Example() {
	node, err := host.Embed(nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	ctx := context.Background()
	node.Do(ctx, "SET", "greeting", "hello", "EX", 60)
	fmt.Println(node.Do(ctx, "GET", "greeting").Text())
	fmt.Println(node.Do(ctx, "GET", "missing").Text())
	// Output:
	// hello <nil>
	//  the reply is null
}

func Example_script() {
	node, err := host.Embed(host.Settings{"script-timeout": "1s"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	withdraw := command.NewScript(`
		if tonumber(redis.call('GET', KEYS[1])) < tonumber(ARGV[1]) then
			return redis.error_reply('FUNDS the balance is too low')
		end
		return redis.call('DECRBY', KEYS[1], ARGV[1])`)

	ctx := context.Background()
	node.Do(ctx, "SET", "balance", 100)
	fmt.Println(withdraw.Run(ctx, node, []string{"balance"}, 70).Int())
	fmt.Println(command.Code(withdraw.Run(ctx, node, []string{"balance"}, 70).Err()))
	// Output:
	// 30 <nil>
	// FUNDS
}

// An embedded edge reads from its own memory, and sends writes to its owner.
func Example_edge() {
	owner, err := host.Embed(host.Settings{"http-port": "0"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer owner.Close()
	edge, err := host.Embed(host.Settings{"upstream": owner.WebSocketURL(), "upstream-token": owner.Token()}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer edge.Close()

	ctx := context.Background()
	owner.Do(ctx, "HSET", "flags", "checkout", "on")
	fmt.Println(edge.Do(ctx, "HGET", "flags", "checkout"))
	fmt.Println(edge.Do(ctx, "INCR", "visits"), owner.Do(ctx, "GET", "visits"))
	// Output:
	// on
	// 1 1
}

func ExampleCommands_Multi() {
	node, err := host.Embed(nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	fmt.Println(node.Multi(context.Background(),
		[]any{"INCRBY", "stock", 5},
		[]any{"EXPIRE", "stock", 60},
	).Ints())
	// Output: [5 1] <nil>
}
