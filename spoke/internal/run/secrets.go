package run

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/podspec"
)

const (
	// shortestSecret leaves alone values such as a port or "true", which would be found everywhere.
	shortestSecret = 6
	hidden         = "(hidden)"

	tailLines    = 20
	tailPatience = 3 * time.Second
	// maxTailRead is how much of those lines is read at most.
	maxTailRead = 1 << 20
)

// variants returns each line of a value, and the whole in base64.
func variants(value []byte) (all []string) {
	for line := range strings.Lines(string(value)) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestSecret {
			all = append(all, line)
		}
	}
	if len(all) > 0 {
		all = append(all, base64.StdEncoding.EncodeToString(value))
	}
	return all
}

func hide(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return text
}

// secretsIn returns the values to hide, the longest first. They come from all Secrets that a pod names, whether or not nave
// created them.
func (d *driver) secretsIn(ctx context.Context, pod *corev1.Pod) (secrets []string, err error) {
	read := map[string]bool{}
	for _, reference := range podspec.References(&pod.Spec) {
		if reference.Kind != podspec.Secret || read[*reference.Name] {
			continue
		}
		var secret corev1.Secret
		if err := d.Tenants.Reader.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: *reference.Name}, &secret); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		read[*reference.Name] = true
		for _, value := range secret.Data {
			secrets = append(secrets, variants(value)...)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets, nil
}

// withoutSecrets returns an outcome that is fit for a status. An output is passed on as it is or not at all.
func withoutSecrets(o *assignment.StepOutcome, secrets []string) *assignment.StepOutcome {
	for _, name := range slices.Sorted(maps.Keys(o.Outputs)) {
		if value := name + "=" + o.Outputs[name]; hide(value, secrets) != value {
			return finalFailure("the output %s holds a Secret's value, which everyone who reads the run would see", hide(name, secrets))
		}
	}
	o.Message = hide(o.Message, secrets)
	return o
}

// logTail returns the end of the log of a pod's failed container, or "" if the log cannot be read.
func (d *driver) logTail(ctx context.Context, pod *corev1.Pod, secrets []string) string {
	ctx, cancel := context.WithTimeout(ctx, tailPatience)
	defer cancel()
	of := firstContainer(pod)
	if s := d.byName[pod.Labels[v1alpha1.LabelStep]]; s != nil && s.spec.Template != nil {
		of.Name = s.spec.Template.Spec.Containers[0].Name
		if failed := failedContainer(pod, ownStatuses(pod, &s.spec.Template.Spec)); failed != nil {
			of.Name = failed.Name
		}
	}
	log, err := d.Tenants.Logs(ctx, of, corev1.PodLogOptions{TailLines: new(int64(tailLines))})
	if err != nil {
		return ""
	}
	defer log.Close()
	return tailOf(log, secrets)
}

func tailOf(log io.Reader, secrets []string) string {
	content, err := io.ReadAll(io.LimitReader(log, maxTailRead))
	if err != nil || len(content) == maxTailRead {
		// The last line is cut, and may end in the first part of a secret.
		content = content[:bytes.LastIndexByte(content, '\n')+1]
	}
	tail := hide(string(content), secrets)
	return strings.ToValidUTF8(tail[max(len(tail)-assignment.MaxLogTail, 0):], "?")
}
