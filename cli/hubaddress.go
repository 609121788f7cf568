package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"nave.dev/nave/pkg/enrol"
)

// hubAddressFlags says how an agent reaches the hub, where that differs from how the user does.
type hubAddressFlags struct {
	url    string
	caFile string
}

func (f *hubAddressFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "hub-url", "", "URL of the hub's API server as the agent reaches it (default: the kubeconfig's)")
	flags.StringVar(&f.caFile, "hub-ca", "", "PEM file of the authority behind --hub-url (default: the kubeconfig's)")
}

func (f hubAddressFlags) resolve(hub *rest.Config, inPod bool) (enrol.Hub, error) {
	address := enrol.Hub{URL: cmp.Or(f.url, hub.Host)}
	if f.url == "" {
		address.ServerName = hub.ServerName
	}
	parsed, err := url.Parse(address.URL)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		return enrol.Hub{}, errors.New("the agent needs the hub's URL in the form https://HOST[:PORT]; pass it as --hub-url")
	}
	if inPod && loopback(parsed.Hostname()) {
		return enrol.Hub{}, fmt.Errorf(
			"an agent's pod cannot reach the hub at %s, which is a loopback address; pass --hub-url with an address that the spoke can reach", address.URL)
	}
	address.CA, err = f.authority(hub)
	return address, err
}

func (f hubAddressFlags) authority(hub *rest.Config) (string, error) {
	path := cmp.Or(f.caFile, hub.CAFile)
	switch {
	case f.caFile == "" && hub.Insecure:
		return "", errors.New("your kubeconfig does not verify the hub's certificate, and an agent always does; pass --hub-ca")
	case f.caFile == "" && len(hub.CAData) > 0, path == "":
		return string(hub.CAData), nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the hub's authority: %w", err)
	}
	certificates, err := cert.ParseCertsPEM(content)
	if err != nil {
		return "", fmt.Errorf("read the hub's authority from %s: %w", path, err)
	}
	// Encoding anew leaves behind a private key that shares the file.
	content, err = cert.EncodeCertificates(certificates...)
	return string(content), err
}

func loopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback() || address.IsUnspecified()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
