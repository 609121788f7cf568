package testbed

import "context"

// PublishAuthorities has the named Local cluster show other PEM certificates in kube-root-ca.crt, as it would during a
// change of its authority. Its API server keeps its certificate. It does not wait for the ConfigMaps to change.
func (f *Fleet) PublishAuthorities(ctx context.Context, name string, certificates []byte) error {
	if err := f.hasOn(Local, name); err != nil {
		return err
	}
	return localProvider{f}.cluster(name).PublishAuthorities(ctx, certificates)
}
