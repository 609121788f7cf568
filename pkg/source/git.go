package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/client"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/memory"
)

// gitRemote is one ref of a repository. It asks the server at most once for the commit, and once for its files.
type gitRemote struct {
	commit func() (plumbing.Hash, error)
	tree   func() (*tree, error)

	place   Place
	auth    transport.AuthMethod
	objects *memory.Storage
	remote  *git.Remote
	// name is the ref's whole name, or empty if the place names a commit.
	name plumbing.ReferenceName
}

// openGit sets go-git's globals, which is sound since a child visits one place.
func (v *visit) openGit() (_ *gitRemote, err error) {
	if err := v.Allowed.Check(v.address); err != nil {
		return nil, err
	}
	r := &gitRemote{place: v.Place, objects: memory.NewStorage()}
	switch v.address.Scheme {
	case "ssh":
		r.auth, err = sshLogin(v.address, v.Login)
	case "oci":
		err = errors.New("a registry is no Git repository; name it in source.helm")
	}
	overHTTP := githttp.NewClient(&http.Client{Transport: v.guard})
	client.InstallProtocol("https", overHTTP)
	client.InstallProtocol("http", overHTTP)
	// Azure DevOps insists on multi_ack, which go-git lacks only for fetches into a repository that has commits.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
	r.remote = git.NewRemote(r.objects, &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{v.URL}})
	r.commit, r.tree = sync.OnceValues(r.resolve), sync.OnceValues(r.fetch)
	return r, err
}

// resolve prefers a branch to a tag of the same name, as `git clone --branch` does.
func (r *gitRemote) resolve() (plumbing.Hash, error) {
	ref := cmp.Or(r.place.Ref, plumbing.HEAD.String())
	if plumbing.IsHash(ref) {
		return plumbing.NewHash(ref), nil
	}
	listed, err := r.remote.ListContext(context.Background(), &git.ListOptions{Auth: r.auth, PeelingOption: git.AppendPeeled})
	if err != nil {
		return plumbing.ZeroHash, r.explain(err)
	}
	refs := map[plumbing.ReferenceName]*plumbing.Reference{}
	for _, one := range listed {
		refs[one.Name()] = one
	}
	found := cmp.Or(refs[plumbing.NewBranchReferenceName(ref)], refs[plumbing.NewTagReferenceName(ref)], refs[plumbing.ReferenceName(ref)])
	if found != nil && found.Type() == plumbing.SymbolicReference {
		found = refs[found.Target()]
	}
	if found == nil {
		return plumbing.ZeroHash, fmt.Errorf("%s has no branch or tag %s; leave source.git.ref out for the default branch, or give a commit by its whole hash", r.place.URL, ref)
	}
	r.name = found.Name()
	return cmp.Or(refs[r.name+"^{}"], found).Hash(), nil
}

// fetch takes only the one commit if it can. A server need not give a commit by its hash, so all branches and tags are then searched.
func (r *gitRemote) fetch() (*tree, error) {
	const local = ":refs/fetched"
	hash, err := r.commit()
	if err != nil {
		return nil, err
	}
	wanted := config.RefSpec(cmp.Or(r.name.String(), hash.String()) + local)
	err = r.remote.Fetch(&git.FetchOptions{Auth: r.auth, RefSpecs: []config.RefSpec{wanted}, Depth: 1, Tags: git.NoTags})
	if errors.Is(err, git.ErrExactSHA1NotSupported) {
		err = r.remote.Fetch(&git.FetchOptions{Auth: r.auth, RefSpecs: []config.RefSpec{"refs/heads/*" + local + "/*"}, Tags: git.AllTags})
	}
	if err != nil {
		return nil, r.explain(err)
	}
	commit, err := object.GetCommit(r.objects, hash)
	if err != nil && r.name != "" {
		// The branch has moved since it was listed.
		commit, err = r.fetchedTip(plumbing.ReferenceName(local[1:]))
	}
	if err != nil {
		return nil, fmt.Errorf("%s has no commit %s", r.place.URL, hash)
	}
	root, err := commit.Tree()
	return &tree{root: root, commit: commit.Hash.String()}, err
}

func (r *gitRemote) fetchedTip(local plumbing.ReferenceName) (*object.Commit, error) {
	tip, err := r.objects.Reference(local)
	if err != nil {
		return nil, err
	}
	return object.GetCommit(r.objects, tip.Hash())
}

func (r *gitRemote) explain(err error) error {
	// go-git's own wrapper hides its cause from errors.As.
	if unexpected, is := errors.AsType[*plumbing.UnexpectedError](err); is {
		err = unexpected.Err
	}
	for _, refusal := range []error{transport.ErrAuthenticationRequired, transport.ErrAuthorizationFailed, transport.ErrRepositoryNotFound} {
		if errors.Is(err, refusal) {
			return fmt.Errorf("%s: %w; check the URL, and %s", r.place.URL, refusal, adviceOnLogin)
		}
	}
	return fmt.Errorf("%s: %w", r.place.URL, err)
}
