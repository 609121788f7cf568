package source

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// chartLayers has the media type of a chart's layer, and the one that early versions of Helm gave it.
var chartLayers = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// registryGuard is the guard for one chart of a registry, whose library sends the login and the tokens itself.
type registryGuard struct {
	*guard
	repository name.Repository
	loggedIn   bool
}

// RoundTrip lets the registry's own API for the chart pass. Any other URL, such as a token's realm, has to be allowed.
func (g registryGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	address := request.URL
	own := address.Host == g.repository.RegistryStr()
	inAPI := address.Path == "/v2/" || within(address.Path, "/v2/"+g.repository.RepositoryStr())
	if !own || (!inAPI && g.Allowed.Check(&url.URL{Scheme: "oci", Host: address.Host}) != nil) {
		if err := g.Allowed.Check(address); err != nil {
			return nil, err
		}
	}
	request = request.Clone(request.Context())
	if !own && address.Host != g.Login.TokenHost {
		request.Header.Del("Authorization")
	}
	if g.loggedIn && address.Scheme != "https" && request.Header.Get("Authorization") != "" {
		return nil, &refusedError{address.Host + " does not serve TLS, and a login never travels in clear"}
	}
	return g.send(request)
}

// fromRegistry returns no archive if the known one is current.
func (v *visit) fromRegistry(registry *url.URL, wanted Wanted) (stamp Stamp, packed []byte, err error) {
	address := &url.URL{Scheme: "oci", Host: registry.Host, Path: path.Join("/", registry.Path, wanted.Item.Chart)}
	if err := v.Allowed.Check(address); err != nil {
		return stamp, nil, err
	}
	repository, err := name.NewRepository(address.Host+address.Path, name.WithDefaultRegistry(""))
	if err != nil || repository.RegistryStr() == "" {
		return stamp, nil, fmt.Errorf("%s is not the name of a chart in a registry, which is in lower case and has a dot or a port in its host", address)
	}
	guarded, login := registryGuard{guard: v.guard, repository: repository}, authn.Anonymous
	if v.Login.Password != "" && hostOf(address) == v.home {
		guarded.loggedIn, login = true, &authn.Basic{Username: v.Login.Username, Password: v.Login.Password}
	}
	puller, err := remote.NewPuller(remote.WithTransport(guarded), remote.WithAuth(login), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	if err == nil {
		stamp, packed, err = pull(repository, remote.Reuse(puller), wanted)
	}
	if refusal, refused := errors.AsType[*transport.Error](err); refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		err = fmt.Errorf("%w; %s, and to the host that its key tokenHost names", err, adviceOnLogin)
	}
	return stamp, packed, err
}

func pull(repository name.Repository, access remote.Option, wanted Wanted) (stamp Stamp, _ []byte, err error) {
	if stamp.Version, err = versionInRegistry(repository, access, wanted.Item); err != nil {
		return stamp, nil, err
	}
	// A tag cannot have a plus sign, so Helm writes an underscore.
	tag := repository.Tag(strings.ReplaceAll(stamp.Version, "+", "_"))
	if stamp.Version == wanted.Known.Version {
		// Registries count the download of a manifest against their limits, and not this.
		if head, err := remote.Head(tag, access); err == nil && head.Digest.String() == wanted.Known.Digest {
			return wanted.Known, nil, nil
		}
	}
	described, err := remote.Get(tag, access)
	if err != nil {
		return stamp, nil, err
	}
	stamp.Digest = described.Digest.String()
	listed, err := ociv1.ParseManifest(bytes.NewReader(described.Manifest))
	if err != nil {
		return stamp, nil, fmt.Errorf("read the manifest of %s: %w", tag, err)
	}
	i := slices.IndexFunc(listed.Layers, func(layer ociv1.Descriptor) bool { return slices.Contains(chartLayers, string(layer.MediaType)) })
	if i < 0 {
		return stamp, nil, fmt.Errorf("%s is not a Helm chart", tag)
	}
	layer, err := remote.Layer(repository.Digest(listed.Layers[i].Digest.String()), access)
	if err != nil {
		return stamp, nil, err
	}
	blob, err := layer.Compressed()
	if err != nil {
		return stamp, nil, err
	}
	defer blob.Close()
	packed, err := readAtMost(blob, maxArchive, tag.String())
	return stamp, packed, err
}

// versionInRegistry lists the tags only for a range.
func versionInRegistry(repository name.Repository, access remote.Option, item Item) (string, error) {
	if _, err := semver.StrictNewVersion(item.Version); err == nil {
		return item.Version, nil
	}
	tags, err := remote.List(repository, access)
	if err != nil {
		return "", err
	}
	for i, tag := range tags {
		tags[i] = strings.ReplaceAll(tag, "_", "+")
	}
	return chooseVersion(item, tags)
}
