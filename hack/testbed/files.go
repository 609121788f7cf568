package testbed

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"nave.dev/nave/hack/internal/kubeconfig"
)

// Dir is the absolute path of the fleet's directory.
func (f *Fleet) Dir() string { return f.dir }

// Kubeconfig is the path of the named cluster's administrator kubeconfig. Its one context has the cluster's name.
func (f *Fleet) Kubeconfig(name string) string { return filepath.Join(f.dir, name+".kubeconfig") }

// MergedKubeconfig is the path of a kubeconfig with a context for each cluster. The hub's is current.
func (f *Fleet) MergedKubeconfig() string { return filepath.Join(f.dir, "kubeconfig") }

// LogFile is the path of the log of nave's process for the named cluster. On Kind, where nave logs to its pod, the
// file holds the log of the cluster's creation.
func (f *Fleet) LogFile(name string) string { return filepath.Join(f.dir, logDir, name+".log") }

// AuditLog is the path of the file in which the named Local cluster records each finished write request, as one
// audit.k8s.io/v1 Event of level Metadata to a line. The fleet's own clients are the users admin, kwok,
// system:apiserver, system:kube-controller-manager and system:kube-scheduler.
func (f *Fleet) AuditLog(name string) string { return localProvider{f}.cluster(name).AuditLog() }

func (f *Fleet) statePath(name string) string { return filepath.Join(f.dir, stateDir, name) }

// files lists every file that the fleet may write outside its state directory.
func (f *Fleet) files() []string {
	files := []string{f.MergedKubeconfig()}
	for _, name := range f.Clusters() {
		files = append(files, f.Kubeconfig(name), f.LogFile(name))
		if f.record.Provider == Local {
			files = append(files, localProvider{f}.cluster(name).Logs()...)
		}
	}
	return files
}

// createFiles makes the fleet's directories and saves its record, unless that would overwrite something.
func (f *Fleet) createFiles() error {
	for _, path := range f.files() {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists and is not part of a fleet; move it or choose another directory", path)
		}
	}
	for _, dir := range []string{logDir, stateDir} {
		if err := os.MkdirAll(filepath.Join(f.dir, dir), 0o700); err != nil {
			return err
		}
	}
	return f.save()
}

// removeFiles removes the record last, so that a removal that fails can be tried again.
func (f *Fleet) removeFiles() error {
	for _, path := range f.files() {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.RemoveAll(filepath.Join(f.dir, stateDir))
}

// missingDirs counts the directories that a fleet in dir would have to make.
func missingDirs(dir string) int {
	count := 0
	for path := filepath.Join(dir, logDir); ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return count
		}
		count++
	}
}

// removeEmptyDirs undoes the making of what missingDirs counted, but for directories that hold something.
func removeEmptyDirs(dir string, count int) {
	path := filepath.Join(dir, logDir)
	for range count {
		_ = os.Remove(path)
		path = filepath.Dir(path)
	}
}

func (f *Fleet) writeMergedKubeconfig() error {
	var all []kubeconfig.Access
	for _, name := range f.Clusters() {
		access, err := kubeconfig.Read(f.Kubeconfig(name))
		if err != nil {
			return err
		}
		all = append(all, access)
	}
	return kubeconfig.Write(f.MergedKubeconfig(), all[0], all[1:]...)
}
