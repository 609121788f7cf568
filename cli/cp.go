package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/archive"
	"nave.dev/nave/cli/internal/remote"
	"nave.dev/nave/pkg/text"
)

// These scripts take paths as arguments, so that none is ever read as a command.
const (
	// sendScript archives the content of the folder $1, or the file that it leads to.
	sendScript = `if [ -d "$1" ]; then cd -- "$1" && exec tar -cf - .; fi
[ -e "$1" ] || { echo "$1: no such file or folder" >&2; exit 1; }
cd -- "$(dirname -- "$1")" && exec tar -chf - "./$(basename -- "$1")"`

	// receiveScript unpacks $2 into the folder $1, or else as $1, which it replaces only once all has arrived.
	receiveScript = `case "$1" in */) mkdir -p -- "$1" || exit;; esac
if [ -d "$1" ]; then exec tar -xof - -C "$1"; fi
partial=$(mktemp -d "$(dirname -- "$1")/.nave-cp-XXXXXX") || exit
tar -xof - -C "$partial" && mv -f -- "$partial/$2" "$1"
code=$?; rm -rf -- "$partial"; exit $code`
)

type copyOptions struct {
	target
	// there is the path in the container.
	local, there string
}

func cpCommand(env *environment) *cobra.Command {
	var options copyOptions
	cmd := &cobra.Command{
		Use:               "cp (KIND/NAME:PATH LOCAL | LOCAL KIND/NAME:PATH)",
		Short:             "Copy a file or a folder out of, or into, one of a resource's pods",
		Long:              "Copy a file or a folder, as cp -r does. The container needs sh and tar. Symbolic links are not copied out of it.",
		Example:           "  nave cp session/debug:/tmp/dump.pcap .\n  nave cp ./site app/shop:/tmp/site --component web --cluster eu-1",
		ValidArgsFunction: completeCopy(env),
		RunE: func(cmd *cobra.Command, args []string) error {
			reference, download, err := options.parse(args)
			if err == nil {
				err = options.open(cmd.Context(), env, reference)
			}
			switch {
			case err != nil:
				return err
			case download:
				return options.download(cmd.Context())
			}
			return options.upload(cmd.Context())
		},
	}
	options.addFlags(cmd.Flags())
	options.addContainerFlag(cmd.Flags(), "the container (default: the first of the pod's template)")
	return cmd
}

// completeCopy offers KIND/NAME: until one is given, and local files where none fits.
func completeCopy(env *environment) cobra.CompletionFunc {
	remotes := live(env, func(ctx context.Context, q question) []string {
		return surround("", references(podKinds()...)(ctx, q), ":")
	})
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		_, _, hasRemote := parseRemote(append(args, "")[0])
		switch {
		case len(args) > 1 || strings.Contains(typed, ":"):
			return offer(nil, typed)
		case hasRemote:
			return files(cmd, args, typed)
		}
		if found, directive := remotes(cmd, args, typed); len(found) > 0 || len(args) == 1 {
			return found, directive
		}
		return files(cmd, args, typed)
	}
}

// parseRemote reads KIND/NAME:PATH.
func parseRemote(arg string) (reference, there string, isRemote bool) {
	reference, there, _ = strings.Cut(arg, ":")
	_, err := parseResource(reference)
	return reference, there, err == nil && there != ""
}

func (o *copyOptions) parse(args []string) (reference string, download bool, err error) {
	remotes := 0
	for i, arg := range args {
		if resource, there, isRemote := parseRemote(arg); isRemote {
			reference, o.there, download, remotes = resource, there, i == 0, remotes+1
		} else {
			o.local = arg
		}
	}
	if len(args) != 2 || remotes != 1 || o.local == "" {
		return "", false, errors.New("give one local path and one KIND/NAME:PATH, as in `nave cp session/debug:/tmp/file .`")
	}
	return reference, download, nil
}

func (o *copyOptions) skipped(file string) {
	o.env.notef("warning: %s is left out, since it is neither a file nor a folder", file)
}

func (o *copyOptions) download(ctx context.Context) error {
	target, name := o.local, path.Base(o.there)
	if info, err := os.Stat(target); (err == nil && info.IsDir() || strings.HasSuffix(target, "/")) && filepath.IsLocal(name) {
		target = filepath.Join(target, name)
	}
	reader, writer := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		err := archive.Unpack(reader, target, o.skipped)
		if err == nil {
			_, err = io.Copy(io.Discard, reader)
		}
		reader.CloseWithError(err)
		unpacked <- err
	}()
	err := o.script(ctx, remote.Console{Out: writer}, sendScript, o.there)
	writer.CloseWithError(err)
	if unpackErr := <-unpacked; err == nil {
		return unpackErr
	}
	return err
}

func (o *copyOptions) upload(ctx context.Context) error {
	source, err := filepath.Abs(o.local)
	if err == nil {
		_, err = os.Stat(o.local)
	}
	if err != nil {
		return err
	}
	// A stream that just ended could pass for a whole archive, so a failure to pack ends the call.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		if err := archive.Pack(writer, source, filepath.Base(source), o.skipped); err != nil {
			abort(err)
			return
		}
		_ = writer.Close()
	}()
	err = o.script(ctx, remote.Console{In: reader, Out: io.Discard}, receiveScript, o.there, filepath.Base(source))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// script runs a script in the container, and makes an error of what it says if it fails.
func (o *copyOptions) script(ctx context.Context, console remote.Console, script string, args ...string) error {
	said := text.NewHead(text.MaxMessage)
	console.Err = said
	err := o.run(ctx, console, append([]string{"sh", "-c", script, "sh"}, args...)...)
	if exit, exited := errors.AsType[exitError](err); exited {
		return fmt.Errorf("the copy failed in the container, with code %d: %s", exit.code, strings.TrimSpace(said.String()))
	}
	return err
}
