package enrol

import (
	"crypto/x509"
	"slices"

	"k8s.io/client-go/util/cert"

	"nave.dev/nave/pkg/names"
)

// The ConfigMap, and its key, in which Kubernetes publishes its API server's certificate authorities in every namespace.
const (
	AuthorityConfigMap = "kube-root-ca.crt"
	AuthorityKey       = "ca.crt"
)

// Authorities is a set of certificates.
type Authorities []*x509.Certificate

// ParseAuthorities reads PEM. It returns nil if the content cannot be parsed.
func ParseAuthorities(content string) Authorities {
	parsed, err := cert.ParseCertsPEM([]byte(content))
	if err != nil {
		return nil
	}
	return parsed
}

// PEM encodes the certificates.
func (a Authorities) PEM() string {
	// Encoding into memory cannot fail.
	content, _ := cert.EncodeCertificates(a...)
	return string(content)
}

// Without returns the certificates that are not in others.
func (a Authorities) Without(others Authorities) Authorities {
	return slices.DeleteFunc(slices.Clone(a), func(one *x509.Certificate) bool { return slices.ContainsFunc(others, one.Equal) })
}

// Overlap reports whether the two have a certificate in common.
func (a Authorities) Overlap(others Authorities) bool {
	return len(a.Without(others)) < len(a)
}

// Fingerprints returns a short hash of each certificate. The hashes are for diagnosis only, never for deciding trust.
func (a Authorities) Fingerprints() []string {
	prints := make([]string, len(a))
	for i, one := range a {
		prints[i] = names.Hash(8, one.Raw)
	}
	return prints
}
