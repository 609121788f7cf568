package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/source/internal/child"
	"nave.dev/nave/pkg/text"
)

// Stamp tells cheaply whether an item has changed.
type Stamp struct {
	// Version is the chart's or the commit, and Digest what the repository says of a chart. ETag is the index's.
	Version, Digest, ETag string
}

// Wanted is an item, and the stamp of what the caller has of it, if anything.
type Wanted struct {
	Item  Item
	Known Stamp
}

// Result is what has come of fetching one item. With no Content and no Failure, the item is as it was.
type Result struct {
	Stamp   Stamp
	Content *Content
	// Failure quotes no login.
	Failure string
}

var fetching = child.Program[Place, Wanted, Result]{
	Name:   "fetch",
	Limits: child.Limits{Processor: time.Minute, Patience: 3 * time.Minute, Memory: 2 << 30, Output: 2 * manifest.MaxBytes},
	Start:  startFetching,
}

// Fetch visits a place once, and returns a result for each item.
func Fetch(ctx context.Context, place Place, wanted ...Wanted) []Result {
	session := fetching.Open(place)
	defer session.Close()
	results := make([]Result, len(wanted))
	var outage error
	for i := range wanted {
		err := outage
		if err == nil {
			results[i], err = session.Do(ctx, wanted[i])
		}
		if err != nil {
			results[i] = Result{Failure: fmt.Sprintf("%s could not be fetched: %v", withoutLogins(place.URL), err)}
		}
		// A server that hangs would do so for the other items too.
		if _, ofItem := errors.AsType[child.LimitError](err); !ofItem {
			outage = err
		}
	}
	return results
}

// visit is the state of the child that fetches.
type visit struct {
	*guard
	address *url.URL
	indexes map[string]*index
	git     *gitRemote
	// kustomizer ends with this process.
	kustomizer *child.Session[map[string][]byte, string, built]
}

func startFetching(place Place) func(Wanted) Result {
	v, unusable := newVisit(place)
	return func(wanted Wanted) (result Result) {
		err := unusable
		switch {
		case err != nil:
		case place.Git:
			result.Stamp, result.Content, err = v.folder(wanted)
		default:
			result.Stamp, result.Content, err = v.chart(v.address, wanted)
		}
		if err != nil {
			return Result{Failure: describeFailure(err, place.Login)}
		}
		return result
	}
}

func newVisit(place Place) (v *visit, err error) {
	v = &visit{indexes: map[string]*index{}}
	if v.address, err = parseURL(place.URL); err != nil {
		return nil, err
	}
	if v.guard, err = newGuard(place, v.address); err != nil {
		return nil, err
	}
	if place.Git {
		v.git, err = v.openGit()
	}
	return v, err
}

var (
	// A URL's login and query may be secret. A connection's own port differs each time, and would make each failure a new one.
	loginInURL = regexp.MustCompile(`://[^/\s"@]*:[^/\s"@]*@`)
	queryOfURL = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*[^\s":]`)
	ownPort    = regexp.MustCompile(`\S+:\d+->`)
)

func withoutLogins(message string) string {
	return queryOfURL.ReplaceAllString(loginInURL.ReplaceAllString(message, "://"), "$1")
}

func describeFailure(err error, login Login) string {
	if refusal, refused := errors.AsType[*refusedError](err); refused {
		err = refusal
	} else if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("the server's answer is over the limit of %d MiB", maxDownload>>20)
	}
	var hidden secrets
	hidden.add(login.Password, shortestSecret)
	hidden.add(login.Username+":"+login.Password, shortestSecret)
	return text.Clip(text.OneLine(ownPort.ReplaceAllString(withoutLogins(hidden.redact(err.Error())), "")), text.MaxMessage)
}
