package cli

import (
	"context"

	"nave.dev/nave/cli/internal/dashboard"
	"nave.dev/nave/pkg/usage"
)

type usageCall struct {
	By string `json:"by"`
}

type usageAnswer struct {
	usage.Table
	Note string `json:"note,omitempty"`
}

// offerUsage lets the dashboard run `nave usage`.
func offerUsage(server *dashboard.Server) {
	dashboard.Handle(server, "usage", func(ctx context.Context, call usageCall) (answer usageAnswer, err error) {
		by, err := usage.ParseGrouping(call.By)
		if err != nil {
			return answer, err
		}
		report, err := usageIn(ctx, server.Hub, server.Namespace, by, func(gap string) { answer.Note = gap })
		answer.Table = report.Table
		return answer, err
	})
}
