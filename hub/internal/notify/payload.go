package notify

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

const zeroWidthSpace = "\u200b"

// payload is the body of a post. The event's fields are nested, because Mattermost gives a meaning to a top-level "type".
type payload struct {
	Text        string                `json:"text"`
	UnfurlLinks bool                  `json:"unfurl_links"`
	UnfurlMedia bool                  `json:"unfurl_media"`
	Event       v1alpha1.Notification `json:"event"`
}

func payloadOf(event v1alpha1.Notification) payload {
	about := event.Resource
	line := fmt.Sprintf("%s: %s %s", event.Reason, about.Kind, inert(path.Join(about.Namespace, about.Name)))
	if message := text.OneLine(event.Message); message != "" {
		line += ": " + inert(message)
	}
	return payload{Text: line, Event: event}
}

var (
	// Slack's mentions and links are in angle brackets, and Mattermost translates those even within code.
	controls = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@"+zeroWidthSpace, "://", ":"+zeroWidthSpace+"//")
	// A chat may make a link of a bare host name.
	domainEnd = regexp.MustCompile(`\.\pL{2}`)
)

// inert makes one line of a user's text safe to show in a chat. Mattermost ignores Slack's switches mrkdwn, parse and link_names,
// so the text itself has to be harmless. It becomes a code span, in which neither reads markup. The zero-width spaces are for
// chats that look for mentions and links even there.
func inert(line string) string {
	return "`" + domainEnd.ReplaceAllString(controls.Replace(text.Escape(line)), zeroWidthSpace+"$0") + "`"
}
