package localcluster

import (
	"path/filepath"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"k8s.io/client-go/util/keyutil"
)

// Reissue signs one of the cluster's ServiceAccount tokens anew, with another end.
func (c Cluster) Reissue(token string, expires time.Time) (string, error) {
	key, err := keyutil.PrivateKeyFromFile(filepath.Join(c.Dir, tokenKeyFile))
	if err != nil {
		return "", err
	}
	claims := jwt.MapClaims{}
	parsed, _, err := jwt.NewParser().ParseUnverified(token, claims)
	if err != nil {
		return "", err
	}
	claims["exp"] = expires.Unix()
	return parsed.SignedString(key)
}
