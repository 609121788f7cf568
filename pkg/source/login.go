package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	corev1 "k8s.io/api/core/v1"
)

// The keys of a login's Secret that Kubernetes has no name for.
const (
	keyAuthority  = "ca.crt"
	keyKnownHosts = "known_hosts"
	keyTokenHost  = "tokenHost"
)

// Login is what a Secret gives for one place.
type Login struct {
	Username, Password string
	// TokenHost is another host than the registry's that issues its tokens, and so may see the password.
	TokenHost string
	// Authority has further certificate authorities to trust, as PEM.
	Authority []byte
	// Key and KnownHosts are for SSH.
	Key, KnownHosts []byte
}

// ReadLogin reads a Secret's data for a place's URL. Its error quotes none of it, and completes a sentence about the Secret.
func ReadLogin(data map[string][]byte, address string) (login Login, err error) {
	parsed, err := parseURL(address)
	if err != nil {
		return login, fmt.Errorf("is of no use, since %w", err)
	}
	// A value that was put into the Secret from a file often ends in a line break.
	value := func(key string) string { return strings.TrimRight(string(data[key]), "\r\n") }
	login = Login{
		Username: value(corev1.BasicAuthUsernameKey), Password: value(corev1.BasicAuthPasswordKey), TokenHost: value(keyTokenHost),
		Authority: data[keyAuthority], Key: data[corev1.SSHAuthPrivateKey], KnownHosts: data[keyKnownHosts],
	}
	if config := data[corev1.DockerConfigJsonKey]; config != nil {
		if login.Username, login.Password, err = registryLogin(config, parsed); err != nil {
			return Login{}, err
		}
	}
	switch isSSH := parsed.Scheme == "ssh"; {
	case isSSH && (len(login.Key) == 0 || len(login.KnownHosts) == 0):
		err = errors.New("needs the keys ssh-privatekey and known_hosts, since the URL is for SSH; `ssh-keyscan HOST` prints the second")
	case isSSH:
	case (login.Username == "") != (login.Password == "") || (login.Password == "" && len(login.Authority) == 0):
		err = errors.New("needs the keys username and password, or .dockerconfigjson, or ca.crt; a token goes in password")
	case login.Password != "" && parsed.Scheme == "http":
		err = errors.New("is not used, since a login never travels in clear; change the URL to https://")
	}
	return login, err
}

func registryLogin(config []byte, registry *url.URL) (username, password string, _ error) {
	var file struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if json.Unmarshal(config, &file) != nil {
		return "", "", errors.New("has a .dockerconfigjson that cannot be read; make it with `kubectl create secret docker-registry`")
	}
	for server, entry := range file.Auths {
		if parsed, err := url.Parse("https://" + strings.TrimPrefix(server, "https://")); err == nil && hostOf(parsed) == hostOf(registry) {
			return entry.Username, entry.Password, nil
		}
	}
	return "", "", fmt.Errorf("has no entry for %s in its .dockerconfigjson", registry.Host)
}
