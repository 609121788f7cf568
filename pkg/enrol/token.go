package enrol

import (
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Token is a bearer token. It does not print.
type Token string

const redacted = "[redacted]"

// String hides the token from fmt.
func (Token) String() string { return redacted }

// GoString hides the token from fmt's %#v.
func (Token) GoString() string { return redacted }

// MarshalText hides the token from structured logs.
func (Token) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// algorithms are those with which Kubernetes signs a ServiceAccount's tokens.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// Claims are the JWT claims of a ServiceAccount's token.
type Claims struct {
	Namespace, Account string
	Audiences          []string
	// Issued and Expires are zero in a token that never expires.
	Issued, Expires time.Time
}

// Lifetime is the time for which the token was issued. It depends on no clock but the issuer's.
func (c Claims) Lifetime() time.Duration {
	return c.Expires.Sub(c.Issued)
}

// Claims reads the token without verifying it. Anything but a ServiceAccount's token has the zero Claims.
func (t Token) Claims() Claims {
	var stated jwt.Claims
	parsed, err := jwt.ParseSigned(string(t), algorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&stated) != nil {
		return Claims{}
	}
	name, isAccount := strings.CutPrefix(stated.Subject, "system:serviceaccount:")
	if !isAccount {
		return Claims{}
	}
	namespace, account, _ := strings.Cut(name, ":")
	return Claims{Namespace: namespace, Account: account, Audiences: stated.Audience, Issued: stated.IssuedAt.Time(), Expires: stated.Expiry.Time()}
}

// SignedBy reports whether one of the keys has signed the token. The token may have been revoked since.
func (t Token) SignedBy(keys jose.JSONWebKeySet) bool {
	parsed, err := jwt.ParseSigned(string(t), algorithms)
	return err == nil && parsed.Claims(keys) == nil
}
