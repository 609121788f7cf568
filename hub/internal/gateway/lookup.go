package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/tunnel"
)

const lookupPatience = 15 * time.Second

// Lookups puts the lookups of charts to the agents. Only the hub itself can: no caller of the gateway gets this verb.
type Lookups struct {
	// tunnels is nil if the gateway is off.
	tunnels *tunnels
}

// Ask returns what a cluster has for each of a bundle's lookups, or nil where it has nothing.
func (l Lookups) Ask(ctx context.Context, cluster string, bundle v1alpha1.ResourceID, lookups []assignment.Lookup) (found []json.RawMessage, _ error) {
	switch {
	case l.tunnels == nil:
		return nil, errors.New("they go through the gateway, and the hub's --gateway-bind-address is 0")
	case l.tunnels.current(cluster) == nil:
		return nil, gather.ErrUnreachable
	}
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	var answer []byte
	err := l.tunnels.call(ctx, cluster, tunnel.Request{Verb: tunnel.Lookup, Resource: bundle, Lookups: lookups}, func(agent *tunnel.Conn) (err error) {
		answer, err = readAnswer(agent)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("its agent has not answered within %s", lookupPatience)
	case errors.Is(err, errTunnelBroke):
		return nil, gather.ErrUnreachable
	case err != nil:
		return nil, err
	case json.Unmarshal(answer, &found) != nil || len(found) != len(lookups):
		return nil, errors.New("its agent's answer is malformed")
	}
	for i := range found {
		if string(found[i]) == "null" {
			found[i] = nil
		}
	}
	return found, nil
}

func readAnswer(agent *tunnel.Conn) (answer []byte, _ error) {
	for {
		frame, err := agent.Receive(0)
		switch {
		case err != nil:
			return nil, errTunnelBroke
		case frame.Kind == tunnel.End:
			outcome, err := tunnel.Decode[tunnel.Outcome](frame)
			if outcome.Error != "" {
				err = errors.New(outcome.Error)
			}
			return answer, err
		case frame.Kind == tunnel.Stdout:
			answer = append(answer, frame.Payload...)
		}
		if len(answer) > assignment.MaxAnswerBytes {
			return nil, fmt.Errorf("the answers are over the limit of %d MiB", assignment.MaxAnswerBytes>>20)
		}
	}
}
