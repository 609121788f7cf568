package source

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// sshLogin uses nothing of this machine's: no agent, no known hosts and no configuration.
func sshLogin(address *url.URL, login Login) (transport.AuthMethod, error) {
	if len(login.Key) == 0 {
		return nil, errors.New("a URL for SSH needs source.secretName, which names a Secret with the keys ssh-privatekey and known_hosts")
	}
	signer, err := ssh.ParsePrivateKey(login.Key)
	if err != nil {
		return nil, errors.New("the ssh-privatekey in the login's Secret is no private key, or has a passphrase")
	}
	check, err := readKnownHosts(login.KnownHosts)
	if err != nil {
		return nil, errors.New("the known_hosts in the login's Secret cannot be read; `ssh-keyscan HOST` prints its lines")
	}
	gitssh.DefaultSSHConfig = nil
	keys := &gitssh.PublicKeys{User: cmp.Or(address.User.Username(), gitssh.DefaultUsername), Signer: signer}
	// Without these, a server with several keys may show one that the Secret does not list.
	keys.HostKeyAlgorithms = knownhosts.HostKeyAlgorithms(check, hostOf(address))
	keys.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		if check(host, remote, key) != nil {
			return fmt.Errorf("the server's host key %s is not among the known_hosts in the login's Secret", ssh.FingerprintSHA256(key))
		}
		return nil
	}
	return keys, nil
}

// readKnownHosts goes through a pipe, since the library reads only files, and the hub's file system is read-only.
func readKnownHosts(lines []byte) (ssh.HostKeyCallback, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	go func() {
		_, _ = in.Write(lines)
		_ = in.Close()
	}()
	return xknownhosts.New(fmt.Sprintf("/dev/fd/%d", out.Fd()))
}
