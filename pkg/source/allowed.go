package source

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Allowed says which URLs may be fetched. The zero value allows none.
type Allowed struct {
	// All is for a ClusterBundle, whose author is an admin.
	All      bool
	Prefixes []string
}

var (
	defaultPorts = map[string]string{"http": "80", "https": "443", "oci": "443", "ssh": "22"}
	// scpLike is Git's short form of an SSH address, in which go-git also takes a port.
	scpLike = regexp.MustCompile(`^([^/@:]+)@([^/@:]+(?::[0-9]{1,5})?):/?(.*)$`)
)

// parseURL takes only the schemes that nave fetches from, so that no URL leads to the files of this machine.
func parseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(scpLike.ReplaceAllString(address, "ssh://$1@$2/$3"))
	if err != nil || parsed.Hostname() == "" || defaultPorts[parsed.Scheme] == "" {
		return nil, fmt.Errorf("%.200q is not a URL that starts with https://, http://, oci:// or ssh://", withoutLogins(address))
	}
	return parsed, nil
}

// hostOf has the port, so that two servers on one machine are two hosts.
func hostOf(address *url.URL) string {
	return net.JoinHostPort(strings.ToLower(address.Hostname()), cmp.Or(address.Port(), defaultPorts[address.Scheme]))
}

// CheckPrefixes refuses a setting that could not be what was meant.
func CheckPrefixes(prefixes []string) error {
	for _, prefix := range prefixes {
		parsed, err := parseURL(prefix)
		if err != nil {
			return err
		}
		if _, hasPassword := parsed.User.Password(); hasPassword || parsed.RawQuery != "" || strings.Contains(prefix, "*") {
			return fmt.Errorf("%s has a password, a query or a *; a prefix is a scheme, a host and the start of a path", withoutLogins(prefix))
		}
	}
	return nil
}

// Check refuses a URL unless a prefix has its scheme, its host and port, and whole segments from the start of its path.
func (a Allowed) Check(address *url.URL) error {
	if a.All || slices.ContainsFunc(a.Prefixes, func(prefix string) bool {
		parsed, err := parseURL(prefix)
		return err == nil && parsed.Scheme == address.Scheme && hostOf(parsed) == hostOf(address) && within(address.Path, parsed.Path)
	}) {
		return nil
	}
	return &refusedError{fmt.Sprintf("%s://%s%s is not under the hub's --allowed-urls; the hub's admin can add it there", address.Scheme, address.Host, address.EscapedPath())}
}

// within is false for a path that a server might resolve to somewhere else than it seems to be.
func within(path, folder string) bool {
	if folder = strings.Trim(folder, "/"); folder == "" {
		return true
	}
	return !strings.Contains(path, "/..") && !strings.ContainsAny(path, `\%`) && strings.HasPrefix(path+"/", "/"+folder+"/")
}

// refusedError means that nave has not sent a request. It says all that there is to say, whatever a library wraps around it.
type refusedError struct{ message string }

func (e *refusedError) Error() string {
	return e.message
}
