package testbed

import (
	"context"
	"errors"
)

func chooseProvider(_ context.Context, options Options) (Provider, error) {
	if options.Provider == Kind {
		return "", errors.New("this build has only the local provider")
	}
	return Local, nil
}
