package kubebin

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

const program = "#!/bin/sh\necho kubectl\n"

// release serves kubectl as the release download does.
type release struct {
	downloads atomic.Int32
	corrupt   atomic.Bool
}

// bareMachine leaves Find no source but a release on loopback.
func bareMachine(t *testing.T) *release {
	t.Helper()
	r := &release{}
	path := fmt.Sprintf("/v%s/bin/%s/%s/%s", Version, runtime.GOOS, runtime.GOARCH, Kubectl)
	mux := http.NewServeMux()
	mux.HandleFunc(path+".sha256", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(program)))
	})
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		r.downloads.Add(1)
		fmt.Fprint(w, program)
		if r.corrupt.Load() {
			fmt.Fprint(w, "damage")
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	t.Setenv(mirrorVariable, server.URL)
	t.Setenv(dirVariable, "")
	for _, variable := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	return r
}

func install(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConcurrentCallersShareOneDownload(t *testing.T) {
	release := bareMachine(t)
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() error {
			paths, err := Find(t.Context(), io.Discard, Kubectl)
			if err != nil {
				return err
			}
			if content, _ := os.ReadFile(paths[Kubectl]); string(content) != program {
				return fmt.Errorf("kubectl holds %q", content)
			}
			return nil
		})
	}
	if err := callers.Wait(); err != nil {
		t.Fatal(err)
	}
	if n := release.downloads.Load(); n != 1 {
		t.Errorf("kubectl was downloaded %d times, want once", n)
	}
}

func TestACorruptDownloadIsRefusedAndNotKept(t *testing.T) {
	release := bareMachine(t)
	release.corrupt.Store(true)
	if _, err := Find(t.Context(), io.Discard, Kubectl); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("Find returned %v, want a checksum error", err)
	}
	release.corrupt.Store(false)
	paths, err := Find(t.Context(), io.Discard, Kubectl)
	if content, _ := os.ReadFile(paths[Kubectl]); err != nil || string(content) != program {
		t.Errorf("the next Find gave %q, %v; want the sound program", content, err)
	}
}

func TestAMissingDownloadSaysWhatToDo(t *testing.T) {
	bareMachine(t)
	_, err := Find(t.Context(), io.Discard, APIServer)
	if err == nil || !strings.Contains(err.Error(), "404") || !strings.Contains(err.Error(), dirVariable) {
		t.Errorf("Find returned %v, want the cause and the setting", err)
	}
}

func TestAFailingMicromambaFallsBackToTheRelease(t *testing.T) {
	release := bareMachine(t)
	install(t, os.Getenv("PATH"), "micromamba", "#!/bin/sh\necho no such package\nexit 1\n")
	var progress strings.Builder
	if _, err := Find(t.Context(), &progress, Kubectl); err != nil {
		t.Fatal(err)
	}
	if release.downloads.Load() != 1 || !strings.Contains(progress.String(), "no such package") {
		t.Errorf("%d downloads after %q; want one, after micromamba's cause", release.downloads.Load(), progress.String())
	}
}

func TestTheSettingBeatsPathWhichBeatsFetching(t *testing.T) {
	bareMachine(t)
	onPath := install(t, os.Getenv("PATH"), Kubectl, program)
	if paths, err := Find(t.Context(), io.Discard, Kubectl); paths[Kubectl] != onPath {
		t.Errorf("Find returned %v, %v; want %s", paths, err, onPath)
	}

	dir := t.TempDir()
	t.Setenv(dirVariable, dir)
	if _, err := Find(t.Context(), io.Discard, Kubectl); err == nil || !strings.Contains(err.Error(), dirVariable) {
		t.Errorf("with an empty directory set, Find returned %v; want an error that names the setting", err)
	}
	inDir := install(t, dir, Kubectl, program)
	if paths, err := Find(t.Context(), io.Discard, Kubectl); paths[Kubectl] != inDir {
		t.Errorf("Find returned %v, %v; want %s", paths, err, inDir)
	}
}

func TestAReleaseThatIsAskedForIsNeverTakenFromPathOrTheSetting(t *testing.T) {
	release := bareMachine(t)
	t.Setenv(dirVariable, os.Getenv("PATH"))
	install(t, os.Getenv("PATH"), Kubectl, program)
	if _, err := FindVersion(t.Context(), io.Discard, Version, Kubectl); err != nil || release.downloads.Load() != 1 {
		t.Errorf("FindVersion returned %v after %d downloads, want one download", err, release.downloads.Load())
	}
	for version, want := range map[string]string{"1.2.3": "404", "1.31": "no version", "../1.31.4": "no version"} {
		if _, err := FindVersion(t.Context(), io.Discard, version, Kubectl); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %s FindVersion returned %v, want %q", version, err, want)
		}
	}
}
