package operate

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

// relay has one node ask another, at an address that may be out of an operator's reach.
const relay mesh.Method[relayed, outcome] = "relay"

type relayed struct {
	To       mesh.Peer
	Method   string
	Question json.RawMessage
}

type outcome struct {
	Answer json.RawMessage `json:",omitzero"`
	Error  string          `json:",omitzero"`
}

// Serve lets a node answer what an Operator asks beyond the calls of package cluster.
func Serve(server *mesh.Server, client *mesh.Client, weigh func() Weights) {
	askWeights.Serve(server, func(context.Context, struct{}) (Weights, error) { return weigh(), nil })
	relay.Serve(server, func(ctx context.Context, r relayed) (outcome, error) {
		answer, err := mesh.Method[json.RawMessage, json.RawMessage](r.Method).Call(ctx, client, r.To, r.Question)
		if err != nil {
			return outcome{Error: err.Error()}, nil
		}
		return outcome{Answer: answer}, nil
	})
}

// ask is Call by way of a node.
func ask[Question, Answer any](
	ctx context.Context, o *Operator, via, to mesh.Peer, method mesh.Method[Question, Answer], question Question,
) (answer Answer, err error) {
	text, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	result, err := call(ctx, o, via, relay, relayed{to, string(method), text})
	if err != nil {
		return answer, err
	} else if result.Error != "" {
		return answer, errors.New(result.Error)
	}
	return answer, json.Unmarshal(result.Answer, &answer)
}

func (o *Operator) statusVia(ctx context.Context, via, of mesh.Peer) (topology.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	status, err := ask(ctx, o, via, of, cluster.AskStatus, struct{}{})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("no answer within " + askLimit.String())
	}
	return status, err
}
