package workers

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/tenant"
)

const (
	// filePatience bounds how long one worker can hold up the agent's other passes.
	filePatience = 15 * time.Second
	fileRetry    = 2 * time.Second

	// writeSecret takes the path as an argument and the content as its input, so that neither is ever read as a command.
	writeSecret = `umask 077 && mkdir -p "${1%/*}/" && ` + tenant.InputToFile
)

// writeFiles writes the Session's files into its worker, which was started before they were known and so cannot mount them.
func (s *sessionDriver) writeFiles(ctx context.Context, w *worker) health.Verdict {
	ctx, cancel := context.WithTimeout(ctx, filePatience)
	defer cancel()
	for i, path := range s.spec.Files {
		content, err := s.fileContent(i)
		if err == nil {
			err = s.tenants.Exec(ctx, containerOf(w), []string{"sh", "-c", writeSecret, "sh", path},
				remotecommand.StreamOptions{Stdin: bytes.NewReader(content), Stdout: io.Discard, Stderr: io.Discard})
		}
		if exit, exited := errors.AsType[exec.CodeExitError](err); exited {
			s.end(v1alpha1.SessionFailed, "FileRefused",
				fmt.Sprintf("files[%d]: writing %s ended with code %d; the worker's user must be able to write there", i, path, exit.Code))
		}
		if err != nil {
			s.work.RecheckIn(fileRetry)
			return health.Degraded("FileNotWritten", "files[%d]: %s: %v", i, path, err)
		}
	}
	s.HasFiles = true
	return health.Healthy()
}

func (s *sessionDriver) fileContent(index int) ([]byte, error) {
	for _, secret := range s.work.Objects {
		if encoded, found, _ := unstructured.NestedString(secret.Object, "data", strconv.Itoa(index)); found {
			return base64.StdEncoding.DecodeString(encoded)
		}
	}
	return nil, assignment.ErrMalformed
}
