package link

import (
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"nave.dev/nave/pkg/enrol"
)

func TestAnAgentTrustsWhatTheHubAddsAndDropsOnlyWhatItWithdraws(t *testing.T) {
	var letters []string
	for _, letter := range "abc" {
		chain, _, err := cert.GenerateSelfSignedCertKey(string(letter), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		letters = append(letters, string(letter), enrol.ParseAuthorities(string(chain))[1:].PEM())
	}
	pem := strings.NewReplacer(letters...).Replace
	for why, c := range map[string]struct{ trusted, before, now, want string }{
		"nothing new":                      {"a", "", "a", "a"},
		"a new one beside the old":         {"a", "a", "ab", "ab"},
		"the old one withdrawn":            {"ab", "ab", "b", "b"},
		"one that join was given stays":    {"ac", "a", "ab", "acb"},
		"behind another's certificate":     {"c", "", "ab", "c"},
		"behind the system's roots":        {"", "", "a", ""},
		"a publication that is unreadable": {"a", "a", "?", "a"},
	} {
		held := enrol.Credential{Enrolment: enrol.Enrolment{Hub: enrol.Hub{CA: pem(c.trusted)}}, Published: pem(c.before)}
		if follow(held, pem(c.now)).Hub.CA != pem(c.want) {
			t.Errorf("%s: the agent does not trust just %q", why, c.want)
		}
	}
}
