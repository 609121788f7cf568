package origin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Link starts the content of a file that is to be a symbolic link to the rest.
const Link = "-> "

// GitURL is the URL of the repository.
func (s *Server) GitURL() string {
	return s.URL + "/git/repo"
}

// Worktree is the folder that has the files of the last commit.
func (s *Server) Worktree() string {
	return filepath.Join(s.dir, "repo")
}

// Git runs git in the repository, with none of this machine's settings, and returns its output.
func (s *Server) Git(args ...string) (string, error) {
	command := exec.CommandContext(context.Background(), "git", append([]string{"-c", "user.name=origin", "-c", "user.email=origin@example.com"}, args...)...)
	command.Dir, command.Env = s.Worktree(), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %v: %w: %s", args, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Commit writes files on the branch main, removes those whose content is empty, and returns the commit's hash.
func (s *Server) Commit(files ...Files) (string, error) {
	if err := os.MkdirAll(s.Worktree(), 0o755); err != nil {
		return "", err
	}
	for _, some := range files {
		for name, content := range some {
			if err := write(filepath.Join(s.Worktree(), name), content); err != nil {
				return "", err
			}
		}
	}
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "--all"}, {"commit", "--allow-empty", "--message=change"}} {
		if _, err := s.Git(args...); err != nil {
			return "", err
		}
	}
	return s.Git("rev-parse", "HEAD")
}

func write(path, content string) error {
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil || content == "" {
		return err
	}
	if target, isLink := strings.CutPrefix(content, Link); isLink {
		return os.Symlink(target, path)
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	git, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	env := []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"}
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git", Env: env, Stderr: io.Discard}).ServeHTTP(w, r)
}
