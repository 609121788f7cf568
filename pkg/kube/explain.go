package kube

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"syscall"

	"github.com/hashicorp/go-multierror"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
)

var lackOfRight = regexp.MustCompile(` cannot \w+ (resource|path) `)

// Unreachable reports whether a request got no answer at all.
func Unreachable(err error) bool {
	_, is := errors.AsType[*url.Error](err)
	return is
}

// Refused reports whether a server answered that the caller's credential is invalid or lacks the right.
func Refused(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err)
}

// StatusOf returns the API server's answer in an error, if it has given one.
func StatusOf(err error) (status metav1.Status, answered bool) {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return status, false
	}
	return answer.Status(), true
}

// LacksNamespace reports whether a request has failed because its namespace does not exist.
func LacksNamespace(err error) bool {
	status, _ := StatusOf(err)
	return apierrors.IsNotFound(err) && status.Details != nil && status.Details.Kind == "namespaces"
}

// LacksRight reports whether a server's authorizer has refused a request, and not a quota or a policy.
func LacksRight(err error) bool {
	return apierrors.IsForbidden(err) && lackOfRight.MatchString(err.Error())
}

// Explain words an error for a person, on one line. It keeps the context that callers wrapped around the cause.
func Explain(err error) string {
	text := err.Error()
	if many, is := errors.AsType[*multierror.Error](err); is {
		each := make([]string, len(many.Errors))
		for i, one := range many.Errors {
			each[i] = Explain(one)
		}
		return strings.Replace(text, many.Error(), strings.Join(each, "; "), 1)
	}
	if failed, is := errors.AsType[*url.Error](err); is {
		return strings.Replace(text, failed.Error(), fmt.Sprintf("cannot reach %s: %s", origin(failed.URL), cause(failed)), 1)
	}
	if refusal, is := errors.AsType[*apierrors.StatusError](err); is {
		text = strings.Replace(text, refusal.Error(), subjectOf(refusal.ErrStatus)+Words(refusal.ErrStatus), 1)
	}
	switch {
	case errors.Is(err, clientcmd.ErrEmptyConfig):
		return "no cluster is chosen; pass --kubeconfig or --context, or set KUBECONFIG"
	case meta.IsNoMatchError(err):
		return text + "; `nave init` installs or upgrades nave's kinds"
	case LacksRight(err):
		return text + "; ask the cluster's administrator for that right"
	}
	return strings.Join(strings.Fields(text), " ")
}

// subjectOf returns the start of a refusal that names the object. The refusal of a patch that cannot be decoded names none.
func subjectOf(status metav1.Status) string {
	if strings.HasPrefix(status.Message, " ") {
		return ""
	}
	return subject.FindString(status.Message)
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the server"
	}
	return parsed.Scheme + "://" + parsed.Host
}

func cause(failed *url.Error) string {
	if errno, is := errors.AsType[syscall.Errno](failed); is {
		return errno.Error()
	}
	if lookup, is := errors.AsType[*net.DNSError](failed); is {
		return lookup.Err
	}
	if untrusted, is := errors.AsType[*tls.CertificateVerificationError](failed); is {
		return "its certificate is not trusted (" + strings.TrimPrefix(untrusted.Err.Error(), "x509: ") + ")"
	}
	if failed.Timeout() {
		return "no answer in time"
	}
	return failed.Err.Error()
}
