package notify

import (
	"strings"
	"testing"

	"nave.dev/nave/api/v1alpha1"
)

func TestAUsersTextMentionsNobodyAndLinksNowhere(t *testing.T) {
	// ¦ stands for a zero-width space.
	for message, want := range map[string]string{
		"revision 1.2 is stuck":            "revision 1.2 is stuck",
		"<!channel> <@U1> <#C1>":           "&lt;!channel&gt; &lt;@¦U1&gt; &lt;#C1&gt;",
		"@here @everyone @channel @ann":    "@¦here @¦everyone @¦channel @¦ann",
		"&lt;!here&gt; &#64;all":           "&amp;lt;!here&amp;gt; &amp;#64;all",
		"<https://a.example|click>":        "&lt;https:¦//a¦.example|click&gt;",
		"[click](http://a.example) b.test": "[click](http:¦//a¦.example) b¦.test",
		"` *bold* ```":                     "' *bold* '''",
		"one\n\n# two\u202e\x1b":           `one; # two\u202e\x1b`,
	} {
		event := v1alpha1.Notification{Reason: "Stalled", Resource: v1alpha1.ResourceID{Kind: "App", Namespace: "shop", Name: "web.example"}, Message: message}
		got := payloadOf(event)
		if shown := strings.ReplaceAll(got.Text, zeroWidthSpace, "¦"); shown != "Stalled: App `shop/web¦.example`: `"+want+"`" || got.Event != event {
			t.Errorf("%q became %s, beside %+v", message, shown, got.Event)
		}
	}
}

func TestTheTextLeavesOutWhatAnEventLacks(t *testing.T) {
	got := payloadOf(v1alpha1.Notification{Reason: "Approved", Resource: v1alpha1.ResourceID{Kind: "ClusterBundle", Name: "dns"}})
	if got.Text != "Approved: ClusterBundle `dns`" {
		t.Error(got.Text)
	}
}
