// Package importer copies the keys and functions of a running Redis or Valkey
// into a running node. It only reads the source, with ordinary commands, so it
// needs neither replication rights nor a particular version.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/engine"
)

// Options say what to copy.
type Options struct {
	// Each is a server, or any node of a cluster.
	From, To *redis.Options
	// OneDatabase copies only that of From, into that of To. Otherwise each goes to the space with its number.
	OneDatabase bool
	// Replace overwrites keys and libraries that the node already has, which are otherwise left and reported.
	Replace bool
	// Progress hears how many keys were dealt with, of about how many.
	Progress func(done, total int64)
	// Omitted hears of each thing that was not copied.
	Omitted func(what string, why error)
}

// Totals say how an import went.
type Totals struct{ Keys, Libraries, Omitted int64 }

// A part is one database of one server.
type part struct {
	address         string
	database, space int
}

type importer struct {
	Options
	Totals
	done, total int64
	spaces      []int // that it has copied into
	intoCluster bool
}

// Run copies each key as it is when its turn comes. An error ends it early.
func Run(ctx context.Context, options Options) (Totals, error) {
	im := &importer{Options: options, spaces: []int{options.To.DB}}
	parts, err := im.survey(ctx)
	for _, p := range parts {
		if err == nil {
			err = im.copyPart(ctx, p)
		}
	}
	if slices.Sort(im.spaces); err == nil {
		err = im.copyLibraries(ctx, slices.Compact(im.spaces))
	}
	return im.Totals, err
}

func (im *importer) omit(what string, why error) {
	im.Totals.Omitted++
	im.Options.Omitted(what, why)
}

// connect speaks RESP2, in which every server's replies have the same shapes.
func connect(base *redis.Options, address string, database int) *redis.Client {
	options := *base
	options.Addr, options.DB, options.Protocol = address, database, 2
	return redis.NewClient(&options)
}

// connectTarget follows redirects if the node to copy into is one of a cluster.
func (im *importer) connectTarget(space int) redis.UniversalClient {
	if !im.intoCluster {
		return connect(im.To, im.To.Addr, space)
	}
	return redis.NewClusterClient(&redis.ClusterOptions{
		Addrs:     []string{im.To.Addr},
		NewClient: func(node *redis.Options) *redis.Client { return connect(im.To, node.Addr, space) },
	})
}

func info(ctx context.Context, base *redis.Options, address string) (string, error) {
	client := connect(base, address, 0)
	defer client.Close()
	text, err := client.Info(ctx).Result()
	if err != nil {
		return "", fmt.Errorf("%s: %w", address, err)
	}
	return text, nil
}

var (
	databaseLine = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)
	runIDLine    = regexp.MustCompile(`(?m)^run_id:\w+`)
	clusterLine  = regexp.MustCompile(`(?m)^cluster_enabled:1`)
	brinkLine    = regexp.MustCompile(`(?m)^brink_version:`)
)

func (im *importer) survey(ctx context.Context) (parts []part, err error) {
	source, err := info(ctx, im.From, im.From.Addr)
	if err != nil {
		return nil, err
	}
	target, err := info(ctx, im.To, im.To.Addr)
	servers := []string{im.From.Addr}
	im.intoCluster = clusterLine.MatchString(target)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the node to copy into, %w", err)
	case !brinkLine.MatchString(target):
		return nil, fmt.Errorf("the server to copy into, %s, is not Brink", im.To.Addr)
	case runIDLine.FindString(source) == runIDLine.FindString(target):
		return nil, errors.New("the source and the node to copy into are the same server")
	case clusterLine.MatchString(source):
		if servers, err = im.primaries(ctx); err != nil {
			return nil, err
		}
	}
	for _, address := range servers {
		text, err := info(ctx, im.From, address)
		if err != nil {
			return nil, err
		}
		for _, line := range databaseLine.FindAllStringSubmatch(text, -1) {
			database, _ := strconv.Atoi(line[1])
			keys, _ := strconv.ParseInt(line[2], 10, 64)
			if !im.OneDatabase {
				parts, im.total = append(parts, part{address, database, database}), im.total+keys
			} else if database == im.From.DB {
				parts, im.total = append(parts, part{address, database, im.To.DB}), im.total+keys
			}
		}
	}
	return parts, nil
}

func (im *importer) primaries(ctx context.Context) (addresses []string, err error) {
	client := connect(im.From, im.From.Addr, 0)
	defer client.Close()
	ranges, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // Its successor needs Redis 7.
	if err != nil {
		return nil, fmt.Errorf("%s: %w", im.From.Addr, err)
	}
	asked, _, _ := net.SplitHostPort(im.From.Addr)
	unserved := engine.Slots
	for _, r := range ranges {
		if len(r.Nodes) > 0 {
			host, port, _ := net.SplitHostPort(r.Nodes[0].Addr)
			addresses, unserved = append(addresses, net.JoinHostPort(cmp.Or(host, asked), port)), unserved-(r.End-r.Start+1)
		}
	}
	if unserved > 0 {
		im.omit(fmt.Sprintf("%d slots", unserved), errors.New("no node of the cluster serves them"))
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

// copyLibraries loads each library into each space, because Redis's are common to its databases.
func (im *importer) copyLibraries(ctx context.Context, spaces []int) error {
	from := connect(im.From, im.From.Addr, im.From.DB)
	defer from.Close()
	libraries, err := from.Do(ctx, "function", "list", "withcode").Slice()
	if err != nil && !isUnknownCommand(err) {
		im.omit("functions", err)
	}
	for _, space := range spaces {
		to := connect(im.To, im.To.Addr, space)
		for _, library := range libraries {
			fields, load := fieldsOf(library), to.FunctionLoad
			if im.Replace {
				load = to.FunctionLoadReplace
			}
			if err := load(ctx, text(fields["library_code"])).Err(); err != nil {
				im.omit(fmt.Sprintf("library %q in space %d", text(fields["library_name"]), space), err)
			} else if space == spaces[0] {
				im.Libraries++
			}
		}
		_ = to.Close()
	}
	return ctx.Err()
}

func isUnknownCommand(err error) bool { return redis.HasErrorPrefix(err, "unknown command") }

// isReply tells a server's refusal of one command from a failure of the connection.
func isReply(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}
