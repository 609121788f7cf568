package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"nave.dev/nave/cli/internal/archive"
	"nave.dev/nave/pkg/text"
)

// These scripts take paths as arguments, so that the shell never reads a path as a command.
const (
	// sendScript archives the content of the folder $1, or the file $1 with any link resolved.
	sendScript = `if [ -d "$1" ]; then cd -- "$1" && exec tar -cf - .; fi
[ -e "$1" ] || { echo "$1: no such file or folder" >&2; exit 1; }
cd -- "$(dirname -- "$1")" && exec tar -chf - "./$(basename -- "$1")"`

	// receiveScript unpacks $2 into the folder $1. If $1 is no folder, $2 replaces it, but only once all has arrived.
	receiveScript = `case "$1" in */) mkdir -p -- "$1" || exit;; esac
if [ -d "$1" ]; then exec tar -xof - -C "$1"; fi
partial=$(mktemp -d "$(dirname -- "$1")/.nave-cp-XXXXXX") || exit
tar -xof - -C "$partial" && mv -f -- "$partial/$2" "$1"
code=$?; rm -rf -- "$partial"; exit $code`
)

// Download copies a file or a folder out of a container, as cp -r does.
func (t Target) Download(ctx context.Context, inContainer, local string) error {
	name := path.Base(inContainer)
	if info, err := os.Stat(local); (err == nil && info.IsDir() || strings.HasSuffix(local, "/")) && filepath.IsLocal(name) {
		local = filepath.Join(local, name)
	}
	reader, writer := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		err := archive.Unpack(reader, local, t.warnSkipped)
		if err == nil {
			_, err = io.Copy(io.Discard, reader)
		}
		reader.CloseWithError(err)
		unpacked <- err
	}()
	err := t.script(ctx, Console{Out: writer}, sendScript, inContainer)
	writer.CloseWithError(err)
	return cmp.Or(err, <-unpacked)
}

// Upload copies a file or a folder into a container, as cp -r does.
func (t Target) Upload(ctx context.Context, local, inContainer string) error {
	source, err := filepath.Abs(local)
	if err == nil {
		_, err = os.Stat(local)
	}
	if err != nil {
		return err
	}
	// tar could take a stream that just ends for a whole archive, so a failure to pack aborts the call.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		if err := archive.Pack(writer, source, filepath.Base(source), t.warnSkipped); err != nil {
			abort(err)
			return
		}
		_ = writer.Close()
	}()
	err = t.script(ctx, Console{In: reader, Out: io.Discard}, receiveScript, inContainer, filepath.Base(source))
	return cmp.Or(context.Cause(ctx), err)
}

func (t Target) warnSkipped(file string) {
	t.Hub.Notef("warning: %s is left out, since it is neither a file nor a folder", file)
}

// script runs a script in the container. If the script fails, the error quotes its standard error.
func (t Target) script(ctx context.Context, console Console, script string, args ...string) error {
	stderr := text.NewHead(text.MaxMessage)
	console.Err = stderr
	code, err := t.Exec(ctx, console, append([]string{"sh", "-c", script, "sh"}, args...)...)
	if err == nil && code != 0 {
		return fmt.Errorf("the copy failed in the container, with code %d: %s", code, strings.TrimSpace(stderr.String()))
	}
	return err
}
